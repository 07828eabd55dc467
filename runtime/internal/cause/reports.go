package cause

// These are the host's replies to a policy's abort or undo.

// AbortReport says whether an abort found anything to end.
func AbortReport(ended bool) string {
	if ended {
		return "Stopped."
	}
	return "Nothing was running."
}
