// Command flagd writes generated flag files and contexts, with the answers of flagd's own evaluator,
// for the conformance runner. Each line of its output is one file.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/open-feature/flagd/core/pkg/evaluator"
	"github.com/open-feature/flagd/core/pkg/logger"
	"github.com/open-feature/flagd/core/pkg/model"
	"github.com/open-feature/flagd/core/pkg/store"
	"github.com/open-feature/flagd/core/pkg/sync"
)

const (
	rulesPerFile    = 250
	contextsPerRule = 2
)

// reasons gives our name for each of flagd's.
var reasons = map[string]string{
	model.TargetingMatchReason: "rule_match",
	model.DefaultReason:        "default",
	model.FallbackReason:       "default",
	model.StaticReason:         "static",
	model.DisabledReason:       "disabled",
	model.ErrorReason:          "targeting_error",
}

func main() {
	seed := flag.Uint64("seed", 1, "the seed of the first file; each next file takes the next")
	rules := flag.Int("rules", 100_000, "how many rules to generate")
	flag.Parse()
	out, counts := json.NewEncoder(os.Stdout), map[string]int{}
	for left := *rules; left > 0; left, *seed = left-rulesPerFile, *seed+1 {
		if err := out.Encode(sample(*seed, min(left, rulesPerFile), counts)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Fprintln(os.Stderr, *rules, "rules; flagd's answers by reason:", counts)
}

func sample(seed uint64, rules int, counts map[string]int) object {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	document, keys := g.document(rules)
	file, err := json.Marshal(document)
	if err != nil {
		log.Fatal(err)
	}
	flagd := load(string(file))
	var questions []object
	for _, key := range keys {
		for range contextsPerRule {
			id, attributes := g.customer(), g.attributes()
			evaluationContext := object{}
			for name, value := range attributes {
				evaluationContext[name] = value
			}
			if id != "" {
				evaluationContext["targetingKey"] = id
			}
			got := flagd.ResolveAsAnyValue(context.Background(), "", key, evaluationContext)
			answer := object{"value": got.Value, "variant": nil, "reason": reasons[got.Reason]}
			if got.Variant != "" {
				answer["variant"] = got.Variant
			}
			counts[got.Reason]++
			questions = append(questions, object{"key": key, "customer_id": id, "attributes": attributes, "answer": answer})
		}
	}
	return object{"name": fmt.Sprint("seed ", seed), "file": string(file), "questions": questions}
}

// load spares flagd the check against its schema, which only logs a warning and would take most of
// the time. The schema passes over a key in capitals, and flagd's decoder reads it all the same.
func load(file string) *evaluator.JSON {
	file = strings.Replace(file, `"flags":`, `"FLAGS":`, 1)
	flagd := evaluator.NewJSON(logger.NewLogger(nil, false), store.NewFlags())
	if err := flagd.SetState(sync.DataSync{Source: "generated", FlagData: file}); err != nil {
		log.Fatal(err)
	}
	return flagd
}
