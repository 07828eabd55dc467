package chat

import "io"

// maxTypedAhead bounds what is kept for the line editor while a turn runs.
const maxTypedAhead = 1 << 20

// A keyboard is the only reader of a terminal's input. The line editor reads from it, and between two prompts the
// session does, so that a command can be typed while a reply is being written. They never do so at once.
type keyboard struct {
	chunks chan input
	ahead  input // typed, and not yet given to the editor
}

func newKeyboard(from io.Reader) *keyboard {
	k := &keyboard{chunks: make(chan input)}
	go func() {
		defer close(k.chunks)
		buffer := make([]byte, 4096)
		for err := error(nil); err == nil; {
			var n int
			n, err = from.Read(buffer)
			k.chunks <- input{string(buffer[:n]), err}
		}
	}()
	return k
}

func (k *keyboard) Read(p []byte) (int, error) {
	if k.ahead == (input{}) {
		k.ahead = <-k.chunks
	}
	if k.ahead.line == "" {
		return 0, k.ahead.err
	}
	n := copy(p, k.ahead.line)
	k.ahead.line = k.ahead.line[n:]
	return n, nil
}

// typed yields the lines that are entered while there is no prompt. It is nil if no more can be kept, or come.
func (k *keyboard) typed() <-chan input {
	if k == nil || k.ahead.err != nil || len(k.ahead.line) > maxTypedAhead {
		return nil
	}
	return k.chunks
}

// keep leaves what was typed for the next prompt.
func (k *keyboard) keep(in input) { k.ahead = input{k.ahead.line + in.line, in.err} }
