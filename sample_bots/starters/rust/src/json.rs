//! A small JSON parser, because Rust's standard library has none.

use std::ops::Index;

/// A missing member reads as null, and a value of another type as 0, false or empty.
pub enum Json {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Returns `None` if `text` is not JSON.
    pub fn parse(text: &str) -> Option<Json> {
        let mut parser = Parser { rest: text };
        let value = parser.value()?;
        parser.skip_space();
        parser.rest.is_empty().then_some(value)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    pub fn boolean(&self) -> bool {
        matches!(self, Json::Bool(true))
    }

    pub fn number(&self) -> f64 {
        match self {
            Json::Number(number) => *number,
            _ => 0.0,
        }
    }

    pub fn integer(&self) -> usize {
        self.number() as usize
    }

    pub fn string(&self) -> &str {
        match self {
            Json::String(text) => text,
            _ => "",
        }
    }

    /// Reads each element of an array with `read`.
    pub fn list<T>(&self, read: impl Fn(&Json) -> T) -> Vec<T> {
        match self {
            Json::Array(items) => items.iter().map(read).collect(),
            _ => Vec::new(),
        }
    }
}

impl Index<&str> for Json {
    type Output = Json;

    fn index(&self, name: &str) -> &Json {
        match self {
            Json::Object(members) => members
                .iter()
                .find(|(key, _)| key == name)
                .map_or(&Json::Null, |(_, value)| value),
            _ => &Json::Null,
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_space();
        let found = self.rest.starts_with(token);
        if found {
            self.rest = &self.rest[token.len()..];
        }
        found
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn value(&mut self) -> Option<Json> {
        Some(if self.take("\"") {
            Json::String(self.string()?)
        } else if self.take("{") {
            Json::Object(self.items("}", Self::member)?)
        } else if self.take("[") {
            Json::Array(self.items("]", Self::value)?)
        } else if self.take("true") {
            Json::Bool(true)
        } else if self.take("false") {
            Json::Bool(false)
        } else if self.take("null") {
            Json::Null
        } else {
            Json::Number(self.number()?)
        })
    }

    fn items<T>(&mut self, closer: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(closer) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn member(&mut self) -> Option<(String, Json)> {
        self.expect("\"")?;
        let key = self.string()?;
        self.expect(":")?;
        Some((key, self.value()?))
    }

    fn number(&mut self) -> Option<f64> {
        let end = self.rest.find(|c| !"+-.0123456789eE".contains(c));
        let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        digits.parse().ok()
    }

    /// Reads what follows the opening quote.
    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.letter()? {
                '"' => return Some(text),
                '\\' => match self.letter()? {
                    'b' => text.push('\x08'),
                    'f' => text.push('\x0c'),
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    'u' => text.push_str(&self.unicode_escapes()?),
                    letter @ ('"' | '\\' | '/') => text.push(letter),
                    _ => return None,
                },
                letter => text.push(letter),
            }
        }
    }

    /// Reads a whole run of escapes, because a character beyond U+FFFF comes as two.
    fn unicode_escapes(&mut self) -> Option<String> {
        let mut units = Vec::new();
        loop {
            units.push(u16::from_str_radix(self.rest.get(..4)?, 16).ok()?);
            self.rest = &self.rest[4..];
            match self.rest.strip_prefix("\\u") {
                Some(rest) => self.rest = rest,
                None => return Some(String::from_utf16_lossy(&units)),
            }
        }
    }
}
