package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// A member has one section of each of these families, as the program will.
var families = []string{".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table"}

// member is an object that is being written. Its sections are numbered from 1.
type member struct {
	sections []*section
	symbols  []elf.Sym64
	numbers  map[*symbol]uint32
	names    []byte
}

type place struct {
	section uint16
	offset  uint64
}

func writeMember(whole *object, sections []*section) []byte {
	m := &member{symbols: []elf.Sym64{{}}, numbers: map[*symbol]uint32{whole.symbols[0]: 0}, names: []byte{0}}
	places := map[*section]place{}
	for _, s := range sections {
		places[s] = m.add(s.SectionHeader, &s.piece, s.Size)
	}
	m.addFrames(whole.unwindTable, sections)
	// Without this section, the linker would make the stack executable.
	m.add(elf.SectionHeader{Name: ".note.GNU-stack", Type: elf.SHT_PROGBITS}, &piece{}, 0)

	// Local symbols must come first. Every symbol becomes one, so that a program can link its own SQLite or Rust.
	for _, s := range sections {
		for _, own := range s.symbols {
			if own.isPublic() {
				continue
			}
			m.numbers[own] = m.addSymbol(own.name, elf.STB_LOCAL, own, places[s])
		}
	}
	m.addTargets(func(target *symbol) bool { return elf.SectionIndex(target.Shndx) == elf.SHN_ABS })
	locals := len(m.symbols)
	for _, s := range sections {
		for _, own := range s.symbols {
			if own.isPublic() || own.isShared {
				m.numbers[own] = m.addSymbol(own.globalName(), elf.STB_GLOBAL, own, places[s])
			}
		}
	}
	m.addTargets(func(*symbol) bool { return true })
	return m.encode(whole.header, locals)
}

// globalName is the name by which a member refers to a symbol that it does not hold.
func (s *symbol) globalName() string {
	if s.section == nil || s.isPublic() {
		return s.name
	}
	return fmt.Sprintf("dsc.%d", s.index)
}

// add appends a piece to the section of its family.
func (m *member) add(header elf.SectionHeader, p *piece, size uint64) place {
	name := header.Name
	if i := slices.IndexFunc(families, func(family string) bool { return strings.HasPrefix(name, family+".") || name == family }); i >= 0 {
		name = families[i]
	}
	flags := header.Flags & (elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS)
	at := slices.IndexFunc(m.sections, func(s *section) bool { return s.Name == name && s.Type == header.Type && s.Flags == flags })
	if at < 0 {
		at = len(m.sections)
		m.sections = append(m.sections, &section{SectionHeader: elf.SectionHeader{Name: name, Type: header.Type, Flags: flags}})
	}
	out := m.sections[at]
	offset := aligned(out.Size, header.Addralign)
	if out.Type != elf.SHT_NOBITS {
		out.data = append(append(out.data, make([]byte, offset-out.Size)...), p.data...)
	}
	out.Size, out.Addralign = offset+size, max(out.Addralign, header.Addralign)
	for _, own := range p.relocations {
		own.offset += offset
		out.relocations = append(out.relocations, own)
	}
	return place{uint16(at + 1), offset}
}

// addFrames writes the unwind table of these sections, without which a panic could not be caught.
func (m *member) addFrames(header elf.SectionHeader, sections []*section) {
	// Records follow one another with no gap.
	header.Addralign = 4
	commons := map[*piece]place{}
	for _, s := range sections {
		for _, frame := range s.frames {
			if _, isWritten := commons[frame.common]; !isWritten {
				commons[frame.common] = m.add(header, frame.common, uint64(len(frame.common.data)))
			}
			own := m.add(header, frame.own, uint64(len(frame.own.data)))
			at := own.offset + distanceAt
			binary.LittleEndian.PutUint32(m.sections[own.section-1].data[at:], uint32(at-commons[frame.common].offset))
		}
	}
}

// addTargets adds a symbol for each wanted target of a relocation that has none yet.
func (m *member) addTargets(isWanted func(*symbol) bool) {
	for _, s := range m.sections {
		for _, r := range s.relocations {
			if _, isKnown := m.numbers[r.target]; isKnown || !isWanted(r.target) {
				continue
			}
			bind, at := elf.ST_BIND(r.target.Info), place{section: r.target.Shndx}
			if r.target.section != nil {
				bind, at = elf.STB_GLOBAL, place{}
			} else if elf.SectionIndex(r.target.Shndx) == elf.SHN_ABS {
				bind = elf.STB_LOCAL
			}
			m.numbers[r.target] = m.addSymbol(r.target.globalName(), bind, r.target, at)
		}
	}
}

// addSymbol takes the zero place for a symbol that is defined elsewhere.
func (m *member) addSymbol(name string, bind elf.SymBind, s *symbol, at place) uint32 {
	kind := elf.ST_TYPE(s.Info)
	if kind == elf.STT_SECTION && s.section.Flags&elf.SHF_TLS != 0 {
		kind = elf.STT_TLS
	} else if kind == elf.STT_SECTION {
		kind = elf.STT_NOTYPE
	}
	own := elf.Sym64{Name: m.addName(name), Info: elf.ST_INFO(bind, kind), Other: s.Other, Shndx: at.section}
	if s.section != nil && !s.isPublic() {
		own.Other = s.Other&^3 | uint8(elf.STV_HIDDEN)
	}
	if at.section != 0 {
		own.Value, own.Size = at.offset+s.Value, s.Size
	}
	m.symbols = append(m.symbols, own)
	return uint32(len(m.symbols) - 1)
}

func (m *member) addName(name string) uint32 {
	if name == "" {
		return 0
	}
	at := len(m.names)
	m.names = append(append(m.names, name...), 0)
	return uint32(at)
}

// encode lays the file out: the sections, the symbols, the relocations, the names, and the headers of them all.
func (m *member) encode(header elf.Header64, locals int) []byte {
	file := make([]byte, binary.Size(header))
	headers := []elf.Section64{{}}
	put := func(own elf.Section64, data []byte) {
		file = append(file, make([]byte, aligned(uint64(len(file)), own.Addralign)-uint64(len(file)))...)
		own.Off, own.Size = uint64(len(file)), max(own.Size, uint64(len(data)))
		file, headers = append(file, data...), append(headers, own)
	}
	for _, s := range m.sections {
		put(elf.Section64{Name: m.addName(s.Name), Type: uint32(s.Type), Flags: uint64(s.Flags), Size: s.Size, Addralign: s.Addralign}, s.data)
	}
	symbolTable := uint32(len(headers))
	put(elf.Section64{
		Name: m.addName(".symtab"), Type: uint32(elf.SHT_SYMTAB), Info: uint32(locals), Addralign: 8, Entsize: elf.Sym64Size,
	}, encode(m.symbols))
	for i, s := range m.sections {
		var table []elf.Rela64
		for _, r := range s.relocations {
			table = append(table, elf.Rela64{Off: r.offset, Info: elf.R_INFO(m.numbers[r.target], r.kind), Addend: r.addend})
		}
		if len(table) > 0 {
			put(elf.Section64{
				Name: m.addName(".rela" + s.Name), Type: uint32(elf.SHT_RELA), Flags: uint64(elf.SHF_INFO_LINK),
				Link: symbolTable, Info: uint32(i + 1), Addralign: 8, Entsize: uint64(binary.Size(table[0])),
			}, encode(table))
		}
	}
	// One table has the names of both symbols and sections.
	header.Shstrndx, headers[symbolTable].Link = uint16(len(headers)), uint32(len(headers))
	ownName := m.addName(".strtab")
	put(elf.Section64{Name: ownName, Type: uint32(elf.SHT_STRTAB)}, m.names)

	header.Shoff, header.Shnum = aligned(uint64(len(file)), 8), uint16(len(headers))
	copy(file, encode(header))
	return slices.Concat(file, make([]byte, header.Shoff-uint64(len(file))), encode(headers))
}

func aligned(offset, alignment uint64) uint64 {
	alignment = max(alignment, 1)
	return (offset + alignment - 1) / alignment * alignment
}

func encode(value any) []byte {
	var out bytes.Buffer
	check(binary.Write(&out, binary.LittleEndian, value))
	return out.Bytes()
}
