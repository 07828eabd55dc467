package main

import (
	"runtime"
	"strconv"
)

// kept holds strings of earlier requests.
var kept []string

// resume leaves and re-enters functions in each way that Go's runtime can: by switching goroutines, growing a stack,
// collecting and recovering.
func resume() string {
	results := make(chan int)
	for i := range 4 {
		go func() { results <- descend(300 * i) }()
	}
	sum := 0
	for range 4 {
		runtime.GC()
		sum += <-results
	}
	return strconv.Itoa(sum)
}

func descend(depth int) (reached int) {
	if depth > 0 {
		return descend(depth-1) + 1
	}
	for range 2 {
		defer func() {
			if runtime.Gosched(); recover() != nil {
				reached = 1
			}
		}()
	}
	var none *int
	return *none
}
