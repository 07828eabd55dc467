package textfile

// A Step leads from a value to one inside it: by its key, or by its place in a list, counted from 1.
type Step struct {
	Key   string
	Index int
}

// Lines says on which line each value of a file begins. Values are known by number, and the whole file is value 0.
type Lines struct {
	inside map[edge]int
	lines  []int
}

type edge struct {
	parent int
	step   Step
}

// Add returns the number of the value at a step from parent. If that value is new, it begins on the given line.
func (l *Lines) Add(parent int, step Step, line int) int {
	if l.inside == nil {
		l.inside, l.lines = map[edge]int{}, []int{0}
	}
	value, known := l.inside[edge{parent, step}]
	if !known {
		value = len(l.lines)
		l.inside[edge{parent, step}], l.lines = value, append(l.lines, line)
	}
	return value
}

// Find returns the line of the value at a path, or else of the nearest one around it, or 0.
func (l *Lines) Find(path []Step) int {
	value, line := 0, 0
	for _, step := range path {
		var known bool
		if value, known = l.inside[edge{value, step}]; !known {
			break
		}
		line = l.lines[value]
	}
	return line
}
