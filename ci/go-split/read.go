package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"log"
	"os"
)

// object is a relocatable ELF file.
type object struct {
	header elf.Header64
	// sections are those that a program loads, except the unwind table, whose records are with their functions.
	sections []*section
	symbols  []*symbol
	// unwindTable is the header of .eh_frame.
	unwindTable elf.SectionHeader
}

// piece is bytes that stay together, and the relocations in them.
type piece struct {
	data        []byte
	relocations []relocation
}

type relocation struct {
	offset uint64
	kind   uint32
	target *symbol
	addend int64
}

type section struct {
	elf.SectionHeader
	piece
	symbols []*symbol
	frames  []frame
	users   users
}

// frame says how to unwind one function. It is an FDE, which depends on a CIE that many share.
type frame struct {
	own, common *piece
}

type symbol struct {
	elf.Sym64
	name  string
	index int
	// section is nil for a symbol of the system's libraries, and for an absolute one.
	section  *section
	isShared bool
}

// eachTarget visits the symbols of this object that the section, or the unwinding of it, refers to.
func (s *section) eachTarget(visit func(*symbol)) {
	pieces := []*piece{&s.piece}
	for _, frame := range s.frames {
		pieces = append(pieces, frame.own, frame.common)
	}
	for _, piece := range pieces {
		for _, relocation := range piece.relocations {
			if relocation.target.section != nil {
				visit(relocation.target)
			}
		}
	}
}

func readObject(path string) *object {
	content, err := os.ReadFile(path)
	check(err)
	file, err := elf.NewFile(bytes.NewReader(content))
	check(err)
	if file.Type != elf.ET_REL || file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB {
		log.Fatal("only a relocatable, 64-bit, little-endian object can be split")
	}
	o := &object{header: decode[elf.Header64](content[:binary.Size(elf.Header64{})])[0]}
	all := make([]*section, len(file.Sections))
	for i, s := range file.Sections {
		all[i] = &section{SectionHeader: s.SectionHeader}
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			all[i].data = content[s.Offset:][:s.Size]
		}
	}
	o.symbols = readSymbols(all)
	for _, s := range all {
		if s.Type == elf.SHT_REL || s.Type == elf.SHT_GROUP {
			log.Fatalf("the section %s is of a type that cannot be split", s.Name)
		} else if s.Type == elf.SHT_RELA {
			for _, r := range decode[elf.Rela64](s.data) {
				own := relocation{r.Off, elf.R_TYPE64(r.Info), o.symbols[elf.R_SYM64(r.Info)], r.Addend}
				all[s.Info].relocations = append(all[s.Info].relocations, own)
			}
		}
	}
	for _, s := range all {
		if s.Name == ".eh_frame" {
			o.unwindTable = s.SectionHeader
			distributeFrames(s.piece)
		} else if s.Flags&elf.SHF_ALLOC != 0 {
			o.sections = append(o.sections, s)
		}
	}
	return o
}

func readSymbols(sections []*section) (symbols []*symbol) {
	var table *section
	// A section's number is here if it does not fit the symbol's 16 bits.
	var longNumbers []uint32
	for _, s := range sections {
		if s.Type == elf.SHT_SYMTAB {
			table = s
		} else if s.Type == elf.SHT_SYMTAB_SHNDX {
			longNumbers = decode[uint32](s.data)
		}
	}
	for i, raw := range decode[elf.Sym64](table.data) {
		name, _, _ := bytes.Cut(sections[table.Link].data[raw.Name:], []byte{0})
		own := &symbol{Sym64: raw, name: string(name), index: i}
		switch number := elf.SectionIndex(raw.Shndx); number {
		case elf.SHN_UNDEF, elf.SHN_ABS:
		case elf.SHN_COMMON:
			log.Fatalf("the symbol %s has no section", name)
		case elf.SHN_XINDEX:
			own.section = sections[longNumbers[i]]
		default:
			own.section = sections[number]
		}
		if own.section != nil {
			own.section.symbols = append(own.section.symbols, own)
		}
		symbols = append(symbols, own)
	}
	return symbols
}

// A record of the unwind table starts with its length, then the distance back to its CIE, then its function.
const (
	distanceAt = 4
	functionAt = 8
)

// distributeFrames gives each record of the unwind table to the section of its function.
func distributeFrames(table piece) {
	commons := map[uint64]*piece{}
	rest := table.relocations
	for start, end := uint64(0), uint64(0); start < uint64(len(table.data)); start = end {
		end = start + distanceAt + uint64(binary.LittleEndian.Uint32(table.data[start:]))
		record := &piece{data: table.data[start:end]}
		for ; len(rest) > 0 && rest[0].offset < end; rest = rest[1:] {
			own := rest[0]
			if own.kind == 0 {
				continue // The linker blanks the relocations of what it drops.
			} else if own.offset < start {
				log.Fatal("the unwind table's relocations are not in order")
			}
			own.offset -= start
			record.relocations = append(record.relocations, own)
		}
		if len(record.data) < functionAt {
			continue // This ends one input's table.
		}
		distance := uint64(binary.LittleEndian.Uint32(record.data[distanceAt:]))
		if distance == 0 {
			commons[start] = record
		} else if len(record.relocations) > 0 && record.relocations[0].offset == functionAt {
			function := record.relocations[0].target.section
			function.frames = append(function.frames, frame{record, commons[start+distanceAt-distance]})
		}
	}
}

func decode[T any](data []byte) []T {
	var one T
	all := make([]T, len(data)/binary.Size(one))
	check(binary.Read(bytes.NewReader(data), binary.LittleEndian, all))
	return all
}
