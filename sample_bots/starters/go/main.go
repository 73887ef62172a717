// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.go.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
)

// parameter gives the number in the argument name=value, if there is one.
func parameter(name string, value float64) float64 {
	for _, word := range os.Args[1:] {
		if strings.HasPrefix(word, name+"=") {
			var err error
			if value, err = strconv.ParseFloat(word[len(name)+1:], 64); err != nil {
				log.Fatal(err)
			}
		}
	}
	return value
}

var pendingNote string

// note sends a text with the reply that you are deciding on.
func note(text string) {
	pendingNote = text
}

func main() {
	strategy := &Strategy{}
	// Unlike a Scanner, a Reader takes lines of any length.
	input := bufio.NewReader(os.Stdin)
	// Stdout is unbuffered, so each reply leaves at once.
	output := json.NewEncoder(os.Stdout)
	for {
		line, err := input.ReadBytes('\n')
		if len(bytes.TrimSpace(line)) > 0 {
			if reply := handle(strategy, line); reply != nil {
				if err := output.Encode(reply); err != nil {
					log.Fatal(err)
				}
			}
		}
		if err == io.EOF {
			return
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// handle returns the reply to a message. Exactly the messages with an id get one, whatever their type.
func handle(strategy *Strategy, line []byte) map[string]any {
	message := decode[struct {
		Type   string  `json:"type"`
		ID     *int64  `json:"id"`
		Events []Event `json:"events"`
	}](line)
	if message.Type == "play" || message.Type == "challenge" || message.Type == "game_end" {
		for _, event := range message.Events {
			strategy.Observe(event)
		}
	}

	reply := map[string]any{"id": message.ID}
	switch message.Type {
	case "game_start":
		strategy.StartGame(decode[Game](line))
	case "play":
		reply["cards"] = strategy.ChooseCards(decode[Request](line))
	case "challenge":
		reply["call"] = strategy.ShouldCall(decode[Request](line))
	case "game_end":
		strategy.EndGame(decode[Result](line))
	}
	if pendingNote != "" {
		reply["note"], pendingNote = pendingNote, ""
	}
	if message.ID == nil {
		return nil
	}
	return reply
}

func decode[T any](line []byte) T {
	var value T
	// An unknown kind of event may give a known field another type. Unmarshal skips it and fills the rest.
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(line, &value); err != nil && !errors.As(err, &mismatch) {
		log.Fatal(err)
	}
	return value
}
