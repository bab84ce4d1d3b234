//go:build ignore

// Writes a table with mattn/go-sqlite3 and reads it with the library's own SQLite, in one program.
package main

import (
	"context"
	"database/sql"
	"log"

	_ "github.com/mattn/go-sqlite3"

	"go.dagstack.dev/config"
)

func main() {
	db, err := sql.Open("sqlite3", "settings.db")
	if err == nil {
		_, err = db.Exec(`CREATE TABLE settings (key TEXT, value TEXT); INSERT INTO settings VALUES ('db/port', '5432')`)
	}
	if err != nil {
		log.Fatal(err)
	}
	db.Close()
	cfg, err := config.LoadFrom(context.Background(), []config.Source{config.NewSqlSource("sqlite:settings.db", "settings")})
	if err != nil {
		log.Fatal(err)
	}
	if port, err := cfg.GetInt("db.port"); port != 5432 {
		log.Fatal(port, err)
	}
}
