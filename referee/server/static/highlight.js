// Colours comments, strings, numbers and keywords. A file of any other kind stays plain text.
"use strict";

const MOST_COLOURED_CHARACTERS = 60_000;

const SYNTAXES = (() => {
  const quoted = String.raw`"(?:\\.|[^"\\\n])*"?`;
  const singleQuoted = String.raw`'(?:\\.|[^'\\\n])*'?`;
  const slashes = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
  const syntax = (suffixes, comment, string, keywords) => ({
    suffixes: suffixes.split(" "),
    pattern: new RegExp(
      String.raw`(?<comment>${comment})|(?<string>${string})|(?<number>\b\d[\w.]*)|(?<keyword>\b(?:${keywords.replaceAll(" ", "|")})\b)`,
      "g",
    ),
  });
  const common = "break case const continue default else enum false for if return static switch true while";
  const objects = "catch class extends finally import interface new null private public this throw try void";
  return [
    syntax("py toml", "#.*", `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${quoted}|${singleQuoted}`,
      "False None True and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return self try while with yield"),
    syntax("js mjs cjs ts mts cts json", slashes, `\`[^\`]*\`?|${quoted}|${singleQuoted}`,
      `${common} ${objects} async await do export from function in let of type typeof undefined var`),
    syntax("c h cpp cc cxx hpp java cs", slashes, `${quoted}|${singleQuoted}`,
      `${common} ${objects} auto bool boolean char do double final float foreach in include int long namespace record sizeof struct typedef unsigned using var`),
    syntax("go", slashes, `\`[^\`]*\`?|${quoted}|${singleQuoted}`, `${common} defer func go import interface map nil package range struct type var`),
    // In Rust, a lone quote starts a lifetime.
    syntax("rs", slashes, String.raw`${quoted}|'(?:\\.|[^'\\\n])'`, `${common} as fn impl in let loop match mod mut pub self struct trait type use`),
  ];
})();

// Returns each line of `text` as a list of [kind, text]. Plain text has no kind.
function highlighted(path, text) {
  const syntax = SYNTAXES.find(({ suffixes }) => suffixes.includes(path.split(".").at(-1).toLowerCase()));
  const lines = [[]];
  const add = (kind, part) => {
    const [first, ...rest] = part.split("\n");
    lines.at(-1).push([kind, first]);
    for (const line of rest) lines.push([[kind, line]]);
  };
  let done = 0;
  for (const { 0: token, index, groups } of syntax && text.length <= MOST_COLOURED_CHARACTERS ? text.matchAll(syntax.pattern) : []) {
    add(null, text.slice(done, index));
    add(Object.keys(groups).find((kind) => groups[kind]), token);
    done = index + token.length;
  }
  add(null, text.slice(done));
  return lines;
}
