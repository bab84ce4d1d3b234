//go:build go1.23

package main

func Example() {
	main()
	// Output:
	// before the kill: record 1 (p-2): no amount_cents
	// after the kill: record 1 (p-2): no amount_cents
}
