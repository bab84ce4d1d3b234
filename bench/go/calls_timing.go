//go:build ours

package main

import "go.dagstack.dev/config"

// shown goes round the arguments. The answer is one more step with each.
func shown[A, R, S any](step func(A) (R, error), arguments []A, show func(R) S) runner {
	return func(steps int) answer {
		at := 0
		for range steps {
			must(step(arguments[at]))
			if at++; at == len(arguments) {
				at = 0
			}
		}
		return func() any {
			var answers []any
			for _, argument := range arguments {
				answers = append(answers, show(must(step(argument))))
			}
			return answers
		}
	}
}

func each[A, R any](step func(A) (R, error), arguments ...A) runner {
	return shown(step, arguments, func(result R) R { return result })
}

func one[R, S any](step func() R, show func(R) S) runner {
	return shown(func(int) (R, error) { return step(), nil }, []int{0}, show)
}

func timed[R any](step func() R) runner { return one(step, func(result R) R { return result }) }

func length[T any](list []T) int { return len(list) }

func loading(path string, load func() settings) runner {
	step := func() settings {
		c := load()
		check(c.Close())
		return c
	}
	return one(step, func(c settings) any { return must(c.Get(path)) })
}

func reasonOf[T any](_ T, err error) (any, error) { return err.(*config.Error).Reason, nil }

func hearing(subscribe func(heard chan<- int64), change func(level int64)) runner {
	heard := make(chan int64, 1)
	subscribe(heard)
	return timed(func() bool {
		change(nextLevel())
		return <-heard == revision
	})
}
