// What the referee tells your bot. Seats count from 0 in turn order.

package main

// Card is a rank (A23456789TJQK) and then a suit (CDHS), so "TH" is the ten of hearts.
type Card string

// Rank is the card's first letter.
func (card Card) Rank() string {
	return string(card[:1])
}

// Game describes a game as it starts.
type Game struct {
	Seat      int      `json:"seat"`    // yours
	Players   []string `json:"players"` // names by seat
	First     int      `json:"first"`   // the seat that opens
	Hand      []Card   `json:"hand"`
	HandSizes []*int   `json:"hand_sizes"` // by seat; nil where hidden
	Seed      int64    `json:"seed"`       // for your own randomness
	Rules     Rules    `json:"rules"`
	Limits    Limits   `json:"limits"`
}

// Rules says which variant is played.
type Rules struct {
	Decks       int     `json:"decks"`
	MaxTurns    int     `json:"max_turns"`
	PlayOn      bool    `json:"play_on"`      // play goes on for second place and beyond
	HonestCount bool    `json:"honest_count"` // false if a play may hide extra cards
	Notice      float64 `json:"notice"`       // the chance of noticing each hidden card
	DrawPile    bool    `json:"draw_pile"`    // true with two seats
}

// Limits is the time for each decision, and a reserve for the whole game.
type Limits struct {
	MoveMs int `json:"move_ms"`
	BankMs int `json:"bank_ms"`
}

// Request asks you to play, or whether to call.
type Request struct {
	Seat      int     `json:"seat"` // yours
	Rank      string  `json:"rank"` // required of you, or claimed by the player
	Hand      []Card  `json:"hand"`
	HandSizes []*int  `json:"hand_sizes"` // by seat; nil where hidden
	Pile      int     `json:"pile"`
	TurnsLeft int     `json:"turns_left"`
	TimeMs    int     `json:"time_ms"`
	Events    []Event `json:"events"` // since the previous message

	// Only when you are asked whether to call:
	Player  int  `json:"player"`
	Count   int  `json:"count"`
	Last    bool `json:"last"`    // the play emptied their hand
	Noticed bool `json:"noticed"` // you saw a hidden card
}

// Event is something that happened in public. Fields that its type lacks are zero.
type Event struct {
	Type   string `json:"type"` // played, called, foul, forfeit or out
	Player int    `json:"player"`
	Rank   string `json:"rank"`   // played
	Count  int    `json:"count"`  // played
	Caller int    `json:"caller"` // called
	Lie    bool   `json:"lie"`    // called
	Taker  int    `json:"taker"`  // called
	Cards  []Card `json:"cards"`  // called, foul: those turned over
	Taken  int    `json:"taken"`  // called, foul: how many were picked up
	Drew   bool   `json:"drew"`   // called, foul: they came from the draw pile
	Reason string `json:"reason"` // foul, forfeit
}

// Result says how a game ended.
type Result struct {
	Places []int   `json:"places"` // by seat; 1 is the winner
	Events []Event `json:"events"`
}
