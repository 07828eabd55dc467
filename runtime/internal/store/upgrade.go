package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// upgradePage is the most rows that a migration handles between two reports of its progress.
const upgradePage = 1000

// format1Views have the columns that a [Reader] needs of format 2. Temporary names hide the file's own.
const format1Views = `
	CREATE TEMP VIEW approvals AS SELECT 0 AS id, '' AS code, 0 AS turn, 0 AS event, '' AS state, 0 AS due_ms WHERE false;
	CREATE TEMP VIEW origins AS SELECT 0 AS entry, 0 AS event WHERE false;
	CREATE TEMP VIEW calls AS SELECT 0 AS entry, 0 AS approval WHERE false;
	CREATE TEMP VIEW journal AS SELECT *, 0 AS held FROM main.journal;
	CREATE TEMP VIEW people AS SELECT '' AS server, '' AS author, '' AS name, 0 AS standing, '' AS code, 0 AS since_ms WHERE false;
	CREATE TEMP VIEW history AS SELECT *, '' AS withheld FROM main.history;
	CREATE TEMP VIEW deliveries AS SELECT *, '' AS code, gate AS detail FROM main.deliveries;
	CREATE TEMP VIEW counters AS SELECT 0 AS conversation, '' AS key, 0 AS from_ms, 0 AS until_ms WHERE false;
	CREATE TEMP VIEW parked AS SELECT *, '' AS code, cause AS detail FROM main.parked;
	CREATE TEMP VIEW files AS SELECT x'' AS digest, x'' AS data WHERE false;
	CREATE TEMP VIEW handovers AS SELECT 0 AS event, 0 AS turn, '' AS key, '' AS from_agent, '' AS to_agent, '' AS outcome WHERE false;
	CREATE TEMP VIEW policy_data AS SELECT 0 AS id, 0 AS after_seq, '' AS json WHERE false;
	CREATE TEMP VIEW usage AS SELECT *, NULL AS cost FROM main.usage;
	CREATE TEMP VIEW shares AS SELECT *, '' AS author, 0 AS channel, NULL AS cost FROM main.usage WHERE false;
	CREATE TEMP VIEW turns AS SELECT *, iif(outcome = 'running' AND detail <> '', 'provider', '') AS code FROM main.turns`

// An upgrade changes a store's rows a page at a time, and holds no more than one row's content in memory.
type upgrade struct {
	*tx
	ctx         context.Context
	schema      string
	progress    func(done, total int64)
	done, total int64
}

// A pass goes through a table. change is given each page, as the ids above after and up to last.
type pass struct {
	table, id string
	change    func(after, last int64)
}

func (u *upgrade) run(passes ...pass) {
	for _, p := range passes {
		u.total += u.Number(`SELECT count(*) FROM ` + p.table)
	}
	u.report(0)
	u.Script(u.schema) // after the first report, since it reads whole tables
	for _, p := range passes {
		page := fmt.Sprintf(`SELECT count(*), coalesce(max(%[2]s), 0) FROM (SELECT %[2]s FROM %[1]s WHERE %[2]s > ? ORDER BY %[2]s LIMIT ?)`, p.table, p.id)
		for after, last, rows := int64(0), int64(0), int64(0); u.Row(page, after, upgradePage)(&rows, &last) && rows > 0; after = last {
			p.change(after, last)
			u.done += rows
			u.report(0)
		}
	}
}

// report tells of progress, with so many rows of the current page, and fails the migration if it has been cancelled.
func (u *upgrade) report(ofPage int) {
	if u.Err() == nil {
		u.progress(u.done+int64(ofPage), u.total)
	}
	u.Fail(context.Cause(u.ctx))
}

func (u *upgrade) toFormat2() {
	u.schema += `CREATE INDEX unlinked_notices ON deliveries (conversation, text) WHERE ` + unlinkedNotice
	defer u.Script(`DROP INDEX unlinked_notices`)
	u.Row(`SELECT secret FROM meta`)(&u.store.secret)
	u.run(
		pass{"journal", "id", func(after, last int64) { u.moveBlocks(inJournal, "id", "blocks", after, last) }},
		pass{"versions", "event", func(after, last int64) { u.moveBlocks(inVersions, "event", "rendered", after, last) }},
		pass{"journal", "id", u.meetPeople},
		pass{"history", "id", u.linkEntries},
		pass{"turns", "id", u.resumeTurns},
		pass{"turns", "id", u.codeSilences},
		pass{"conversations", "id", u.setHeads},
		pass{"deliveries", "id", u.codeDebounces},
		pass{"parked", "id", u.codeParkedReplies},
	)
	u.Exec(`UPDATE meta SET announce_people = 1`)
}

// answered holds if a turn wrote an answer, or called a server's tool that posts.
func answered(turn string) string {
	return `EXISTS (SELECT 1 FROM history a WHERE a.turn = ` + turn + ` AND a.turn <> 0 AND a.kind = 'assistant' AND (
		a.message -> 'calls' IS NULL AND a.message ->> '$.content[0].text' <> '' OR EXISTS (SELECT 1 FROM json_each(a.message, '$.calls')
			WHERE value ->> 'name' LIKE '%--%send%' OR value ->> 'name' LIKE '%--%reply%' OR value ->> 'name' LIKE '%--%post%message%')))`
}

// meetPeople pairs the authors who have had a reply, finds whom direct messages are with, and takes from servers' tags
// the prefix that is now the host's. Format 1 tells the program's own messages only by their having no time.
func (u *upgrade) meetPeople(after, last int64) {
	const spoken = `FROM journal j JOIN channels c ON c.id = j.channel
		WHERE j.id > ?1 AND j.id <= ?2 AND j.author_id <> '' AND NOT instr(coalesce(j.tags, ''), 'chat:from-self')`
	u.Exec(`UPDATE journal SET exempt = 1 WHERE id > ? AND id <= ? AND author_id IS NOT NULL AND (sent_ms IS NULL OR module IS NOT NULL)`, after, last)
	u.Exec(`INSERT OR IGNORE INTO people (server, author, name, standing, since_ms)
		SELECT c.server, j.author_id, coalesce(j.author_name, ''), 1, ?3 `+spoken+` AND c.name <> '' AND NOT (j.exempt AND j.author_id = 'operator')
			AND EXISTS (SELECT 1 FROM deliveries d WHERE d.event = j.id AND d.due_ms IS NOT NULL
				AND (EXISTS (SELECT 1 FROM outbox WHERE turn = d.turn AND turn <> 0) OR `+answered("d.turn")+`))`,
		after, last, u.nowMS)
	u.Exec(`UPDATE channels SET peer = latest.author_id FROM (SELECT j.channel, j.author_id, max(j.id) `+spoken+`
		AND NOT instr(coalesce(j.tags, ''), 'chat:from-bot') AND (SELECT kind FROM descriptions WHERE id = j.description) = ?3 GROUP BY j.channel) latest WHERE latest.channel = channels.id`,
		after, last, int(wasmabi.KindDM))
	u.Exec(`UPDATE journal SET tags = substr(replace(char(10) || tags, char(10) || 'host:', char(10) || 'server:'), 2)
		WHERE id > ? AND id <= ? AND instr(char(10) || tags, char(10) || 'host:')`, after, last)
}

func (u *upgrade) moveBlocks(by holder, key, name string, after, last int64) {
	moveFiles(u, by, key, name, after, last, (*files).takeFrom)
}

// moveFiles takes the bytes out of a column of JSON.
func moveFiles[T model.Message | []content.Block](u *upgrade, by holder, key, name string, after, last int64, take func(*files, T) T) {
	query := func(form string) string { return fmt.Sprintf(form, by, key, name) }
	for i, id := range column[int64](u.Conn, query(`SELECT %[2]s FROM %[1]s WHERE %[2]s > ? AND %[2]s <= ? AND instr(%[3]s, '"data":"')`), after, last) {
		var encoded []byte
		var value T
		var f files
		u.Row(query(`SELECT %[3]s FROM %[1]s WHERE %[2]s = ?`), id)(&encoded)
		decode(u.Conn, encoded, &value)
		if value = take(&f, value); f != nil {
			u.Exec(query(`UPDATE %[1]s SET %[3]s = ? WHERE %[2]s = ?`), encode(u.Conn, value), id)
			u.keepFiles(by, id, f)
			u.report(i + 1) // a page of large files takes long
		}
	}
}

// inherited is the last entry that conversation c has from its trunk.
const inherited = `(SELECT max(id) FROM history WHERE conversation = c.parent AND id <= c.parent_upto)`

// linkEntries makes a tree of histories that were in the order of their ids.
func (u *upgrade) linkEntries(after, last int64) {
	moveFiles(u, inHistory, "id", "message", after, last, (*files).takeFromMessage)
	u.noteOrigins(after, last)
	u.Exec(`UPDATE history AS h SET since = iif(kind = 'summary', upto + 1, 0), parent = coalesce(
			(SELECT max(id) FROM history WHERE conversation = h.conversation AND id < h.id),
			(SELECT `+inherited+` FROM conversations c WHERE c.id = h.conversation), 0)
		WHERE id > ? AND id <= ?`, after, last)
}

func (u *upgrade) setHeads(after, last int64) {
	u.Exec(`UPDATE conversations AS c SET head = coalesce((SELECT max(id) FROM history WHERE conversation = c.id), `+inherited+`, 0),
			settled = coalesce((SELECT max(id) FROM history WHERE conversation = c.id AND id <= c.settled), 0)
		WHERE id > ? AND id <= ?`, after, last)
	for _, id := range column[int64](u.Conn, `SELECT id FROM conversations WHERE id > ? AND id <= ? AND wake_ms IS NOT NULL`, after, last) {
		u.scheduleTurn(id) // which gives it its lane
	}
}

// resumeTurns writes down the state of the running turns, which format 1 left to be guessed from their entries.
func (u *upgrade) resumeTurns(after, last int64) {
	for _, turn := range column[int64](u.Conn, `SELECT id FROM turns WHERE id > ? AND id <= ? AND outcome = 'running'`, after, last) {
		const ofTurn = `conversation = (SELECT conversation FROM turns WHERE id = ?1) AND turn = ?1`
		u.Exec(`UPDATE history SET woke = 1 WHERE `+ofTurn+` AND (SELECT due_ms IS NOT NULL FROM deliveries WHERE id = history.delivery)`, turn)
		var progress conversation.Progress
		var answer int64
		u.Row(`SELECT count(*), coalesce(max(id), 0) FROM history WHERE `+ofTurn+` AND kind = 'assistant'`, turn)(&progress.Rounds, &answer)
		progress.Answered = progress.Rounds > 0
		u.Exec(`UPDATE turns SET answer = ?, progress = ?, code = iif(detail <> '', ?, '') WHERE id = ?`,
			answer, encode(u.Conn, progress), string(cause.Provider), turn)

		var calls []model.ToolCall
		var results []model.ToolResult
		for _, encoded := range column[[]byte](u.Conn, `SELECT message FROM history WHERE `+ofTurn+` AND ?2 > 0 AND id >= ?2 AND NOT hidden`, turn, answer) {
			var m model.Message
			decode(u.Conn, encoded, &m)
			calls, results = append(calls, m.Calls...), append(results, m.Results...)
		}
		for i, call := range calls {
			state, outcome := conversation.CallRunning, conversation.CallOutcome("") // whether it had left was not recorded
			if at := slices.IndexFunc(results, func(r model.ToolResult) bool { return r.CallID == call.ID }); at >= 0 {
				if state, outcome = conversation.CallDone, conversation.CallOK; results[at].IsError {
					outcome = conversation.CallFailed
				}
			}
			u.Exec(`INSERT INTO calls (entry, position, tool, state, outcome) VALUES (?, ?, ?, ?, ?)`, answer, i, call.Name, string(state), string(outcome))
		}
	}
}

// Format 1 knew these causes by their sentences. Those that nothing compares stay as they are, with no code.
var debounced = regexp.MustCompile(`^the gate's rule (".*") \(debounce\)$`)

const noServer = "its server has been removed or closed for good"

func (u *upgrade) codeSilences(after, last int64) {
	for sentence, code := range map[string]cause.Code{"the agent chose not to reply": cause.Skipped, "the model wrote no text": cause.NoText} {
		u.Exec(`UPDATE turns SET code = ?, detail = '' WHERE id > ? AND id <= ? AND outcome = 'silent' AND detail = ?`, string(code), after, last, sentence)
	}
}

func (u *upgrade) codeDebounces(after, last int64) {
	const waiting = `id > ?1 AND id <= ?2 AND state = 'unread' AND code = ''`
	for _, sentence := range column[string](u.Conn, `SELECT DISTINCT detail FROM deliveries WHERE `+waiting+` AND detail IS NOT NULL`, after, last) {
		if found := debounced.FindStringSubmatch(sentence); found != nil {
			name, _ := strconv.Unquote(found[1]) // it was written with %q
			u.Exec(`UPDATE deliveries SET code = ?4, detail = ?5 WHERE `+waiting+` AND detail = ?3`, after, last, sentence, string(cause.RuleDebounce), name)
		}
	}
}

const unlinkedNotice = `kind = 'notice' AND state = 'unread' AND reply = 0`

// codeParkedReplies also links each reply to the notice of its failure, if that is still unread.
func (u *upgrade) codeParkedReplies(after, last int64) {
	u.Exec(`UPDATE parked SET code = ?, detail = '' WHERE id > ? AND id <= ? AND kind = 'reply' AND detail = ?`,
		string(cause.NoServer), after, last, noServer)
	for _, reply := range column[int64](u.Conn, `SELECT item FROM parked WHERE id > ? AND id <= ? AND kind = 'reply'`, after, last) {
		var of int64
		var server, channel, said string
		u.Row(`SELECT o.conversation, c.server, c.name, o.text FROM outbox o JOIN channels c ON c.id = o.channel WHERE o.id = ?`,
			reply)(&of, &server, &channel, &said)
		start := fmt.Sprintf("Your message to %s/%s that began %q could not", server, channel, text.Clip(said, 40))
		u.Exec(`UPDATE deliveries SET reply = ? WHERE id = (SELECT id FROM deliveries INDEXED BY unlinked_notices
			WHERE conversation = ? AND text >= ? AND text < ? AND `+unlinkedNotice+` LIMIT 1)`, reply, of, start+" ", start+"!")
	}
}
