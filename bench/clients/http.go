package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
)

const (
	connections = 16
	streams     = 1000
	consulKey   = "/v1/kv/entry-0"
	storeEntry  = "/v1/entries/entry-0"
)

// A bare connection, as the client shares its cores with the server and http.Client would cost as much as a reply.
type connection struct {
	net.Conn
	replies *bufio.Reader
}

func dial() connection {
	socket := must(net.Dial("tcp", strings.TrimPrefix(address, "http://")))
	return connection{socket, bufio.NewReader(socket)}
}

func request(method, path, body string) []byte {
	text := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\n", method, path, strings.TrimPrefix(address, "http://"))
	if token := os.Getenv("TOKEN"); token != "" {
		text = fmt.Appendf(text, "Authorization: Bearer %s\r\n", token)
	}
	return fmt.Appendf(text, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

func (c connection) open(request []byte) io.Reader {
	must(c.Write(request))
	reply := must(http.ReadResponse(c.replies, nil))
	if reply.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s: %s", reply.Status, must(io.ReadAll(reply.Body))))
	}
	return reply.Body
}

func (c connection) call(request []byte) []byte { return must(io.ReadAll(c.open(request))) }

func decode[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}

func storeValue(reply []byte) map[string]any {
	return decode[struct{ Value map[string]any }](reply).Value
}

func consulValue(reply []byte) map[string]any {
	return decode[map[string]any](decode[[]struct{ Value []byte }](reply)[0].Value)
}

// One step is a read on each connection.
func reads(path string, count int, value func([]byte) map[string]any) runner {
	get, all, last := request("GET", path, ""), make([]connection, count), make([][]byte, count)
	for at := range all {
		all[at] = dial()
	}
	return func(steps int) answer {
		var done sync.WaitGroup
		done.Add(count)
		for at, one := range all {
			go func() {
				defer done.Done()
				for range steps {
					last[at] = one.call(get)
				}
			}()
		}
		done.Wait()
		return func() any { return value(last[0]) }
	}
}

func (c connection) setPort(port int) {
	const body = `{"value":{"host":"db.internal.example.com","port":%d,"name":"orders","pool_size":5,"tls":true}}`
	c.call(request("PUT", storeEntry+"/value", fmt.Sprintf(body, port)))
}

func writes() runner {
	writer, port := dial(), 10_000
	return func(steps int) answer {
		for range steps {
			port++
			writer.setPort(port)
		}
		return func() any { return storeValue(writer.call(request("GET", storeEntry, "")))["port"] == float64(port) }
	}
}

// One step is a write, until every stream has delivered it. The answer is how many had the new value.
func subscribers() runner {
	events := make(chan []byte, streams)
	for range streams {
		stream := bufio.NewScanner(dial().open(request("GET", "/v1/events?id=entry-0", "")))
		go func() {
			for stream.Scan() {
				if data, found := bytes.CutPrefix(stream.Bytes(), []byte("data:")); found {
					events <- bytes.Clone(data)
				}
			}
			panic("a stream ended")
		}()
		// Its `sync` event.
		<-events
	}
	writer, port, last := dial(), 10_000, make([][]byte, streams)
	return func(steps int) answer {
		for range steps {
			port++
			writer.setPort(port)
			for at := range last {
				last[at] = <-events
			}
		}
		return func() any {
			current := 0
			for _, data := range last {
				if value, _ := decode[map[string]any](data)["new_value"].(map[string]any); value["port"] == float64(port) {
					current++
				}
			}
			return current
		}
	}
}
