// Reads one gob stream per line, in hex. Answers each with what encoding/gob made of it, as JSON,
// and with the same values encoded by encoding/gob.
package main

import (
	"bytes"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"os"
	"strings"
)

type Pair struct {
	Key   string `json:",omitempty"`
	Count int    `json:",omitempty"`
}

type Sample struct {
	Flag  bool           `json:",omitempty"`
	Int   int            `json:",omitempty"`
	Uint  uint           `json:",omitempty"`
	Text  string         `json:",omitempty"`
	Data  []byte         `json:",omitempty"`
	Pairs []Pair         `json:",omitempty"`
	Table map[string]any `json:",omitempty"`
	Items []any          `json:",omitempty"`
	Any   any            `json:",omitempty"`
}

type Answer struct {
	Values []any
	Stream []byte
}

func main() {
	gob.RegisterName("Pair", Pair{})
	gob.RegisterName("Sample", Sample{})
	input, err := io.ReadAll(os.Stdin)
	check(err)
	var answers []Answer
	for _, line := range strings.Fields(string(input)) {
		answers = append(answers, echo(hex.NewDecoder(strings.NewReader(line))))
	}
	check(json.NewEncoder(os.Stdout).Encode(answers))
}

func echo(stream io.Reader) Answer {
	var values []any
	var encoded bytes.Buffer
	decoder, encoder := gob.NewDecoder(stream), gob.NewEncoder(&encoded)
	for {
		var value any
		err := decoder.Decode(&value)
		if err == io.EOF {
			return Answer{values, encoded.Bytes()}
		}
		check(err)
		check(encoder.Encode(&value))
		values = append(values, value)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
