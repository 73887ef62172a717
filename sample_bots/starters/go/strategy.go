// Your bot's two decisions: what to play, and whether to call. This is the file to edit.
//
// protocol.go lists all that you are told.
// Stdout is for the referee. Send debugging prints to stderr: log.Println(...)

package main

// Set from the command line, as in: referee match "my_bot call=0.9 pad=1". referee tune searches them.
var (
	call = parameter("call", 1)     // call if the claim and your own cards come to more than this share of the rank
	pad  = int(parameter("pad", 0)) // extra cards to put down when you must lie anyway
)

// Strategy plays many games in a row. Add fields for whatever you want to remember.
type Strategy struct {
	game Game
}

// ChooseCards puts down at least one card from your hand. They are all announced as turn.Rank.
func (s *Strategy) ChooseCards(turn Request) []Card {
	if honest := cardsOfRank(turn.Hand, turn.Rank); len(honest) > 0 {
		return honest
	}
	// There is no passing, so lie. Idea: give up the card whose rank you will need last.
	if len(turn.Hand) > 1+pad {
		return turn.Hand[:1+pad]
	}
	return turn.Hand
}

// ShouldCall says whether to call "Bullshit!" on another seat's play. Whoever is wrong takes the pile.
func (s *Strategy) ShouldCall(claim Request) bool {
	// A note says why you chose a move. Replays show it, and no opponent gets it.
	if claim.Last {
		note("If nobody calls, this play wins.")
	}
	// An uncalled last play wins, and a hidden card is always a lie.
	if claim.Last || claim.Noticed {
		return true
	}
	// Idea: you also know which cards you put on the pile, and who picked them up.
	held := len(cardsOfRank(claim.Hand, claim.Rank))
	return float64(held+claim.Count) > call*float64(4*s.game.Rules.Decks)
}

// StartGame is the place to reset what you remember about one game.
func (s *Strategy) StartGame(game Game) {
	s.game = game
}

// Observe hears each public event once, in order, before your next decision or the end of the game.
// Ignore types that you do not know.
func (s *Strategy) Observe(event Event) {}

// EndGame hears everyone's place.
func (s *Strategy) EndGame(result Result) {}

func cardsOfRank(hand []Card, rank string) []Card {
	var cards []Card
	for _, card := range hand {
		if card.Rank() == rank {
			cards = append(cards, card)
		}
	}
	return cards
}
