// The worker for whatever links no package of ours: etcd's clients, Go's flag SDKs, and the load on HTTP servers.
// It is a module of its own because koanf 1 and 2 have packages with the same paths.
package main

import "os"

// By adapter and work.
var works = map[[2]string]func() runner{
	{"koanf", "etcd-load"}:       koanfLoad,
	{"etcd", "etcd-watch"}:       bareWatch,
	{"growthbook", "enabled"}:    growthBook,
	{"launchdarkly", "enabled"}:  launchDarkly,
	{"growthbook", "targeted"}:   growthBook,
	{"launchdarkly", "targeted"}: launchDarkly,
	{"flagd", "targeted"}:        flagd,
	{"consul", "get-parallel"}:   func() runner { return reads(consulKey, connections, consulValue) },
	{"store", "get-parallel"}:    func() runner { return reads(storeEntry, connections, storeValue) },
	{"store", "get"}:             func() runner { return reads(storeEntry, 1, storeValue) },
	{"store", "ofrep"}:           ofrep,
	{"store", "set"}:             writes,
	{"store", "subscribers"}:     subscribers,
}

func main() {
	serve(os.Args[2], func(work string) runner { return works[[2]string{os.Args[1], work}]() })
}
