package kit

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

// keptPosts is how many of the latest posts are known by their keys.
const keptPosts = 1024

const schema = `
PRAGMA busy_timeout = 5000;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL; -- a cursor that falls back only has the host recognise some repeats
CREATE TABLE IF NOT EXISTS cursors (account TEXT, name TEXT, value TEXT, PRIMARY KEY (account, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS channels (account TEXT, id TEXT, label TEXT, kind TEXT, PRIMARY KEY (account, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS posts (n INTEGER PRIMARY KEY, key TEXT UNIQUE, message TEXT);`

// state is what a server remembers between runs. It holds no message's text, and one bot never sees another's cursors.
type state struct {
	db      *sql.DB
	account string
}

func openState(path, account string) (*state, error) {
	if path == "" {
		path = ":memory:"
	} else if err := createPrivate(path); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return &state{db: db, account: account}, nil
}

func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// lookUp returns the one value that a query finds, or "".
func (s *state) lookUp(query string, args ...any) (value string, err error) {
	if err = s.db.QueryRow(query, args...).Scan(&value); errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return value, err
}

func (s *state) cursor(name string) (string, error) {
	return s.lookUp(`SELECT value FROM cursors WHERE account = ? AND name = ?`, s.account, name)
}

func (s *state) setCursor(name, value string) error {
	query := `REPLACE INTO cursors VALUES (?1, ?2, ?3)`
	if value == "" {
		query = `DELETE FROM cursors WHERE account = ?1 AND name = ?2 AND ?3 = ''`
	}
	_, err := s.db.Exec(query, s.account, name, value)
	return err
}

func (s *state) cursors(prefix string) (map[string]string, error) {
	rows, err := s.db.Query(`SELECT name, value FROM cursors WHERE account = ?1 AND name >= ?2 AND name < ?2 || char(1114111)`,
		s.account, prefix)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		found[name[len(prefix):]] = value
	}
	return found, rows.Err()
}

func (s *state) channels() (list []Channel, err error) {
	rows, err := s.db.Query(`SELECT id, label, kind FROM channels WHERE account = ?`, s.account)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var c Channel
		if err := rows.Scan(&c.ID, &c.Label, &c.Kind); err != nil {
			return nil, err
		}
		list = append(list, c)
	}
	return list, rows.Err()
}

func (s *state) keepChannel(c Channel) error {
	_, err := s.db.Exec(`REPLACE INTO channels VALUES (?, ?, ?, ?)`, s.account, c.ID, c.keptLabel(), c.Kind)
	return err
}

// keptLabel leaves out a label that is people's names, which the host may be asked to forget.
func (c Channel) keptLabel() string {
	if c.Kind != Group {
		return ""
	}
	return c.Label
}

// replace swaps all cursors and channels for others. One that is cut off is done again at the next start.
func (s *state) replace(cursors map[string]string, channels []Channel) error {
	_, err := s.db.Exec(`DELETE FROM cursors WHERE account = ?1; DELETE FROM channels WHERE account = ?1`, s.account)
	for name, value := range cursors {
		err = cmp.Or(err, s.setCursor(name, value))
	}
	for _, c := range channels {
		err = cmp.Or(err, s.keepChannel(c))
	}
	return err
}

func (s *state) dropChannel(id string) error {
	_, err := s.db.Exec(`DELETE FROM channels WHERE account = ? AND id = ?`, s.account, id)
	return err
}

// posted returns the message that was posted under a key, or "".
func (s *state) posted(key string) (string, error) {
	return s.lookUp(`SELECT message FROM posts WHERE key = ?`, key)
}

func (s *state) keepPost(key, message string) error {
	_, err := s.db.Exec(`REPLACE INTO posts (key, message) VALUES (?1, ?2);
		DELETE FROM posts WHERE n <= (SELECT max(n) FROM posts) - ?3`, key, message, keptPosts)
	return err
}
