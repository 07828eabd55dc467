package textfile

// CheckJSON refuses JSON, which may have comments, if it would cost too much to parse.
func CheckJSON(text string) *Mistake {
	s := scanner{rest: text, line: 1}
	for depth := 0; s.rest != ""; {
		switch {
		case s.take(`"`):
			s.skipPast(`"`, true)
		case s.take("//"):
			s.skipPast("\n", false)
		case s.take("/*"):
			s.skipPast("*/", false)
		case s.take("{"):
			s.countTable()
			fallthrough
		case s.take("["):
			depth++
			s.count(depth)
		case s.take("]"), s.take("}"):
			depth--
		case s.take(","):
			s.count(depth)
		default:
			s.skip(1)
			s.skipUntil(`"/[]{},`)
		}
	}
	return s.refusal
}
