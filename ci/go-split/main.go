// Command go-split cuts the static library's one ELF object into archive members, so that a Go program links only the
// clients that it uses.
//
// cgo does not allow --gc-sections, but every linker leaves out an archive member that nothing refers to. So each
// section goes to one member, together with the others that exactly the same dsc_link_ functions reach. What the rest
// of the C interface reaches is the member that every program links. Nothing is copied twice, and a reference that was
// missed would be an error at the link.
//
//	go run ci/go-split/*.go OBJECT FOLDER
package main

import (
	"debug/elf"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const (
	publicPrefix = "dsc_"
	clientPrefix = "dsc_link_"
)

// users has one bit for each client that reaches a section, or is everyone. It is zero for a section that nothing reaches.
type users uint64

const everyone users = 1

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go-split OBJECT FOLDER")
	}
	whole := readObject(os.Args[1])
	whole.findUsers()
	whole.findSharedSymbols()
	members := map[users][]*section{}
	for _, s := range whole.sections {
		if s.users != 0 {
			members[s.users] = append(members[s.users], s)
		}
	}
	for users, sections := range members {
		path := filepath.Join(os.Args[2], fmt.Sprintf("dsc_%x.o", users))
		check(os.WriteFile(path, writeMember(whole, sections), 0o644))
	}
}

func (o *object) findUsers() {
	for _, s := range o.sections {
		if s.isAlwaysKept() {
			s.addUser(everyone)
		}
	}
	var clients []*section
	for _, symbol := range o.symbols {
		if symbol.isPublic() && strings.HasPrefix(symbol.name, clientPrefix) {
			clients = append(clients, symbol.section)
		} else if symbol.isPublic() {
			symbol.section.addUser(everyone)
		}
	}
	if len(clients) > 63 {
		log.Fatal("there are more clients than bits to tell them apart")
	}
	for i, client := range clients {
		client.addUser(2 << i)
	}
}

// isAlwaysKept is for what runs, or is looked for, with no reference to it.
func (s *section) isAlwaysKept() bool {
	const retain = 0x200000 // SHF_GNU_RETAIN
	switch s.Type {
	case elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return true
	}
	return s.Flags&retain != 0 || strings.HasPrefix(s.Name, ".ctors") || strings.HasPrefix(s.Name, ".dtors")
}

func (s *symbol) isPublic() bool {
	return s.section != nil && elf.ST_BIND(s.Info) == elf.STB_GLOBAL && strings.HasPrefix(s.name, publicPrefix)
}

// addUser marks the section and all that it reaches.
func (s *section) addUser(user users) {
	if s.users&(user|everyone) == 0 {
		s.users |= user
		s.eachTarget(func(target *symbol) { target.section.addUser(user) })
	}
}

// findSharedSymbols marks the symbols that another member refers to.
func (o *object) findSharedSymbols() {
	for _, s := range o.sections {
		if s.users != 0 {
			s.eachTarget(func(target *symbol) { target.isShared = target.isShared || target.section.users != s.users })
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
