package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	codes "modernc.org/sqlite/lib"
)

//go:embed migrations/*.sql
var migrations embed.FS

// checkFor bounds the search for damage, since workers wait only so long for a service that restarts.
const checkFor = 5 * time.Second

// Format is the version of the database that this program writes: the number of its last migration.
// It covers the documents in the rows too, so a change to those needs a migration, if only an empty one.
func Format() int {
	scripts, _ := migrations.ReadDir("migrations") // it is embedded
	number, _ := goose.NumericComponent(scripts[len(scripts)-1].Name())
	return int(number)
}

func migrate(db *sql.DB) error {
	scripts, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, scripts)
	if err == nil {
		_, err = migrator.Up(context.Background())
	}
	return err
}

// examine returns the format of a directory's database, or 0 if it has none. It refuses a newer or
// a damaged one, and only reads, since a connection that may write folds the log into the file.
func examine(dir string) (format int, err error) {
	path := filepath.Join(dir, databaseName)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
			return 0, damaged("it is missing, though its log is there")
		}
		return 0, nil
	case err != nil:
		return 0, err
	case info.Size() < 512: // SQLite's least page: it might take the file for new, and delete its log
		return 0, damaged("it has been cut short")
	}
	db, err := openDatabase(path, "mode=ro&_busy_timeout=60000")
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := db.QueryRow("SELECT coalesce(max(version_id), 0) FROM " + goose.DefaultTablename).Scan(&format); err != nil {
		return 0, diagnose(err)
	}
	switch {
	case format == 0:
		return 0, damaged("it does not tell its format")
	case format > Format():
		return 0, fmt.Errorf("it was written by a newer Spillway (format %d, and this one knows %d): upgrade, or use another --state", format, Format())
	}
	return format, checkPages(db)
}

func checkPages(db *sql.DB) error {
	ctx, cancel := context.WithTimeout(context.Background(), checkFor)
	defer cancel()
	var verdict string
	switch err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); {
	case err != nil && ctx.Err() != nil, verdict == "ok":
		return nil
	case err != nil:
		return diagnose(err)
	default:
		return damaged(verdict[strings.LastIndexByte(verdict, '\n')+1:])
	}
}

// diagnose tells damage from a passing fault, such as a full disk.
func diagnose(err error) error {
	if hasCode(err, codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR) { // the last, for a missing table
		return damaged(err.Error())
	}
	return fmt.Errorf("reading %s: %w", databaseName, err)
}

func damaged(how string) error {
	return fmt.Errorf("%s is damaged, and has been left as it is (%s): restore a backup, "+
		"or stop any VMs with `spillway purge` and move the directory aside to begin anew", databaseName, how)
}
