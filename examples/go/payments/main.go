//go:build go1.23

// Shows that killing a flag does not undo the data that its code path wrote.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"go.dagstack.dev/config"
)

const splitPayment = "checkout_split_payment"

type payment struct {
	ID          string
	AmountCents *int
	IntentID    string
}

// pay writes a payment. The new flow keeps the amount with an intent, and not in the record.
func pay(flags *config.Flags, id, customer string, cents int) payment {
	split, err := flags.Enabled(splitPayment, customer)
	if err != nil {
		log.Fatal(err)
	}
	if split {
		return payment{ID: id, IntentID: "intent-" + id}
	}
	return payment{ID: id, AmountCents: &cents}
}

// oldReader is the code that a rollback would bring back.
func oldReader(p payment) error {
	if p.AmountCents == nil {
		return errors.New("no amount_cents")
	}
	return nil
}

func check(when string, payments []payment) {
	for v := range config.CheckRollback(slices.Values(payments), oldReader, func(p payment) string { return p.ID }) {
		fmt.Printf("%s: record %d (%s): %s\n", when, v.Index, v.ID, v.Detail)
	}
}

func main() {
	source := config.NewDictSource(config.Tree{"flags": config.Tree{splitPayment: config.Tree{"allow": []string{"vip-1"}}}})
	cfg, err := config.LoadFrom(context.Background(), []config.Source{source})
	if err != nil {
		log.Fatal(err)
	}
	defer cfg.Close()
	flags, err := cfg.Flags("flags")
	if err != nil {
		log.Fatal(err)
	}

	payments := []payment{pay(flags, "p-1", "c-1", 1200), pay(flags, "p-2", "vip-1", 4500), pay(flags, "p-3", "c-2", 800)}
	check("before the kill", payments)

	if err := flags.Kill(splitPayment, true); err != nil {
		log.Fatal(err)
	}
	check("after the kill", append(payments, pay(flags, "p-4", "vip-1", 300)))
}
