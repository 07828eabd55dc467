package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

// A printer is a command's output: results on stdout, as text or JSON, and remarks and questions on stderr.
type printer struct {
	out, errs *screen.Screen
	json      bool
}

func newPrinter(redactor *admin.Redactor) *printer {
	return &printer{out: screen.New(os.Stdout, redactor), errs: screen.New(os.Stderr, redactor)}
}

func (p *printer) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&p.json, "json", false, "print JSON, for programs")
	return cmd
}

// report prints value for a program, or has show print it for a person.
func (p *printer) report(value any, show func()) error {
	if p.json {
		return p.out.JSON(value)
	}
	show()
	return nil
}

// done says that an action worked, or passes on why it did not.
func (p *printer) done(err error, format string, args ...any) error {
	if err == nil {
		p.out.Printf(format+"\n", args...)
	}
	return err
}

func (p *printer) warn(format string, args ...any) {
	p.errs.Printf("%s %s\n", screen.Yellow.Text("warning:"), fmt.Sprintf(format, args...))
}

// noteMore says how to list the items before next, unless that is 0.
func (p *printer) noteMore(next int64) {
	if next != 0 {
		p.errs.Printf("%s\n", screen.Dim.Text(fmt.Sprintf("There are older ones; --before %d shows the next, and --limit 0 all.", next)))
	}
}

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "on a terminal, do not ask first")
}

// confirm asks a person before what cannot be undone. A script is not asked.
func (p *printer) confirm(ctx context.Context, yes bool, consequence string) error {
	if yes || !screen.IsTerminal(os.Stdin) {
		return nil
	}
	p.errs.Printf("%s. Go on? [y/N] ", consequence)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
