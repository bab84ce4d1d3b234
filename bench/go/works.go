package main

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Each work prepares itself, and gives a function that takes a number of steps. A library's file may add more.
var works = map[string]func(files []string) runner{
	"load":          loadWork,
	"read":          func(files []string) runner { return readConstants(load(files)) },
	"read-parallel": readParallel,
	"read-varied":   readVaried,
	"read-joined":   readJoined,
	"section":       sectionWork,
	"reload":        reloadWork,
}

// prepareCall is set by our library's files alone.
var prepareCall func(name string) runner

func prepare(work string, files []string) runner {
	if name, isCall := strings.CutPrefix(work, "call:"); isCall {
		return prepareCall(name)
	}
	return works[work](files)
}

const changedPath = "server.workers"

var revision int64 = 1_000_000

type database struct {
	Host        string  `json:"host"`
	Port        int     `json:"port"`
	Name        string  `json:"name"`
	User        string  `json:"user"`
	Region      string  `json:"region"`
	PoolSize    int     `json:"pool_size" yaml:"pool_size" mapstructure:"pool_size" koanf:"pool_size"`
	MaxOverflow int     `json:"max_overflow" yaml:"max_overflow" mapstructure:"max_overflow" koanf:"max_overflow"`
	Retries     int     `json:"retries"`
	Timeout     float64 `json:"timeout"`
	TLS         bool    `json:"tls"`
}

func loadWork(files []string) runner {
	return func(steps int) answer {
		var last settings
		for range steps {
			last = load(files)
		}
		return func() any { return tree(last) }
	}
}

func readConstants(loaded settings) runner {
	return func(steps int) answer {
		var total int64
		for range steps {
			total = readInt(loaded, "database.port") + readInt(loaded, "database.pool_size") +
				readInt(loaded, "server.http.port") + readInt(loaded, "server.http.limits.connections")
		}
		return is(total)
	}
}

func readParallel(files []string) runner {
	run := readConstants(load(files))
	return func(steps int) answer {
		other := make(chan answer)
		go func() { other <- run(steps) }()
		run(steps)
		return <-other
	}
}

func readVaried(files []string) runner {
	loaded, all := load(files), lines("paths.txt")
	return func(steps int) answer {
		var total int64
		for range steps {
			total = 0
			for _, path := range all {
				total += readInt(loaded, path)
			}
		}
		return is(total)
	}
}

func readJoined(files []string) runner {
	loaded := load(files)
	var halves [][2]string
	for _, path := range lines("paths.txt") {
		dot := strings.LastIndexByte(path, '.')
		halves = append(halves, [2]string{path[:dot], path[dot+1:]})
	}
	return func(steps int) answer {
		var total int64
		for range steps {
			total = 0
			for _, half := range halves {
				total += readInt(loaded, half[0]+"."+half[1])
			}
		}
		return is(total)
	}
}

func sectionWork(files []string) runner {
	loaded := load(files)
	return func(steps int) answer {
		var last database
		for range steps {
			last = database{}
			check(section(loaded, "database", &last))
		}
		return is(last)
	}
}

func beforeRevision(files []string) []byte {
	return bytes.TrimRight(must(os.ReadFile(files[len(files)-1])), "0123456789\n")
}

func reloadWork(files []string) runner {
	loaded := load(files)
	offset := int64(len(beforeRevision(files)))
	return func(steps int) answer {
		seen := true
		for range steps {
			revision++
			layer := must(os.OpenFile(files[len(files)-1], os.O_WRONLY, 0))
			must(layer.WriteAt(strconv.AppendInt(nil, revision, 10), offset))
			check(layer.Close())
			seen = readInt(reload(loaded, files), changedPath) == revision && seen
		}
		return is(seen)
	}
}
