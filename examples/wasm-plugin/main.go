// A Wasm plugin with three checks of style. It reads one request from stdin and writes JSON to stdout.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

type content struct{ Text string }

type record struct {
	Output  content
	Context []content
}

type request struct {
	Evaluator string
	Params    struct {
		MaxWords float64 `json:"max_words"`
	}
	Records []record
}

type object = map[string]any

func words(text string) []string {
	return strings.Fields(strings.ToLower(strings.NewReplacer(".", " ", ",", " ").Replace(text)))
}

func shortSentences(answer record, limit float64) object {
	longest := 0
	ends := func(letter rune) bool { return strings.ContainsRune(".!?\n", letter) }
	for _, sentence := range strings.FieldsFunc(answer.Output.Text, ends) {
		longest = max(longest, len(strings.Fields(sentence)))
	}
	if longest == 0 {
		return object{"outcome": "OUTCOME_SKIPPED", "reason": "the answer has no sentences"}
	}
	why := fmt.Sprintf("the longest sentence has %d words", longest)
	return object{"scores": []object{
		{"name": "short", "passed": float64(longest) <= limit, "explanation": why},
		{"name": "longest", "number": longest},
	}}
}

func fromSources(answer record) object {
	known := map[string]bool{}
	for _, source := range answer.Context {
		for _, word := range words(source.Text) {
			known[word] = true
		}
	}
	said, found := words(answer.Output.Text), 0.0
	if len(said) == 0 {
		return object{"outcome": "OUTCOME_ERROR", "reason": "the answer has no words to count"}
	}
	for _, word := range said {
		if known[word] {
			found++
		}
	}
	return object{"scores": []object{{"number": found / float64(len(said))}}}
}

func variedOpenings(answers []record) object {
	openings := map[string]bool{}
	for _, answer := range answers {
		said := words(answer.Output.Text)
		openings[strings.Join(said[:min(2, len(said))], " ")] = true
	}
	return object{"scores": []object{{"number": float64(len(openings)) / float64(len(answers))}}}
}

func respond(verb string, asked request) object {
	if verb == "reduce" {
		return variedOpenings(asked.Records)
	}
	var results []object
	for _, answer := range asked.Records {
		if asked.Evaluator == "style/short-sentences" {
			results = append(results, shortSentences(answer, asked.Params.MaxWords))
		} else {
			results = append(results, fromSources(answer))
		}
	}
	return object{"results": results}
}

func main() {
	var asked request
	err := json.NewDecoder(os.Stdin).Decode(&asked)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(respond(os.Args[1], asked))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
