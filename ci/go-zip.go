// Writes a folder to standard output as a module zip, which may have no entries for folders.
package main

import (
	"archive/zip"
	"errors"
	"io/fs"
	"log"
	"os"
)

func main() {
	folder, archive := os.DirFS(os.Args[1]), zip.NewWriter(os.Stdout)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	})
	if err := errors.Join(err, archive.Close()); err != nil {
		log.Fatal(err)
	}
}
