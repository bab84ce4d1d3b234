// Command etcd is a current etcd server for the tests, as conda-forge has only an old one.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	etcdmain.Main(os.Args)
}
