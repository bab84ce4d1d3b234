package main

import (
	"fmt"
	"sync"
)

const ofrepCustomers = 1000

// One step is a request on each connection, each for another customer. The answer is how many customers have the flag.
func ofrep() runner {
	requests := make([][]byte, ofrepCustomers)
	for at := range requests {
		body := fmt.Sprintf(`{"context":{"targetingKey":"customer-%d","plan":"pro"}}`, at)
		requests[at] = request("POST", "/ofrep/v1/evaluate/flags/"+flagKey, body)
	}
	all := make([]connection, connections)
	for at := range all {
		all[at] = dial()
	}
	return func(steps int) answer {
		var done sync.WaitGroup
		for at, one := range all {
			done.Go(func() {
				for step := range steps {
					one.call(requests[(step*connections+at)%ofrepCustomers])
				}
			})
		}
		done.Wait()
		return func() any {
			on := 0
			for _, one := range requests {
				if decode[struct{ Value bool }](all[0].call(one)).Value {
					on++
				}
			}
			return on
		}
	}
}
