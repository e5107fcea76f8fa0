package screen

import (
	"fmt"
	"io"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"fgo/fuzz/internal/status"
)

// framesPerSecond is how often the renderer looks for a change. Results come
// once a second, so more would only take time from the campaign.
const framesPerSecond = 4

// ownCursor is the shape that bubbletea encodes as 0, the user's own.
const ownCursor tea.CursorShape = -1

// live draws a frame below the log lines on a terminal.
//
// It reads no input and changes no mode of the terminal: no raw mode, no
// alternate screen, no hidden cursor. So Ctrl-C and Ctrl-Z work as ever, and
// there is nothing to restore however the process ends, even by SIGKILL.
type live struct {
	out     io.Writer
	program *tea.Program
	wake    chan struct{} // tells forward that something is pending
	done    chan struct{} // closed when the program has ended

	mu       sync.Mutex
	news     announcer
	elapsedS float64
	result   *status.Result // the latest, if it has not been drawn
	lines    []string       // not yet printed
	closing  bool
	ended    bool
}

func openLive(out io.Writer, environ []string, foreground func() bool) *live {
	l := &live{out: out, wake: make(chan struct{}, 1), done: make(chan struct{})}
	l.program = tea.NewProgram(model{}, tea.WithOutput(out), tea.WithEnvironment(environ),
		tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond))
	go func() {
		defer close(l.done)
		_, err := l.program.Run()
		if foreground() {
			_, _ = io.WriteString(out, "\r"+ansi.EraseLineRight) // an echoed ^C has moved the cursor
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ended = true
		if err != nil {
			l.lines = append(l.lines, logLine(l.elapsedS, "the live screen ended: "+err.Error()))
		}
		l.deliver()
	}()
	go l.forward(foreground)
	return l
}

// forward hands what is pending to the program. It is a goroutine of its own so
// that a terminal that takes no output, as after Ctrl-S, never stalls the campaign.
func (l *live) forward(foreground func() bool) {
	for {
		select {
		case <-l.done:
			return
		case <-l.wake:
		}
		// After Ctrl-Z and bg, the lines where the frame was belong to the shell.
		visible := foreground()
		var result *status.Result
		var lines []string
		l.mu.Lock()
		closing := l.closing
		if visible && !closing {
			result, lines, l.result, l.lines = l.result, l.lines, nil, nil
		}
		l.mu.Unlock()
		if closing {
			l.program.Send(closed{erase: visible})
			return
		}
		for _, line := range lines {
			l.program.Send(tea.Println(line)())
		}
		if result != nil {
			// Echoed keys move the cursor behind the renderer's back, so each frame is drawn whole.
			l.program.Send(result)
			l.program.Send(tea.ClearScreen())
		}
	}
}

// deliver passes on what is pending. The caller holds l.mu.
func (l *live) deliver() {
	if l.ended {
		for _, line := range l.lines {
			_, _ = fmt.Fprintln(l.out, line) // a lost log must not end a campaign
		}
		l.lines = nil
		return
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *live) Update(r status.Result) {
	r = r.Clone()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.result, l.elapsedS = &r, r.ElapsedS
	for _, line := range l.news.news(&r) {
		l.lines = append(l.lines, logLine(r.ElapsedS, line))
	}
	l.deliver()
}

func (l *live) Event(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, logLine(l.elapsedS, line))
	l.deliver()
}

func (l *live) Close() {
	l.mu.Lock()
	l.closing = true
	l.deliver()
	l.mu.Unlock()
	<-l.done
}

// closed tells the model to quit, and whether to erase its frame first.
type closed struct{ erase bool }

type model struct {
	result        *status.Result
	width, height int
}

func (m model) Init() tea.Cmd { return nil }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case *status.Result:
		m.result = msg
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case closed:
		if msg.erase {
			m.result = nil
		}
		return m, tea.Quit
	}
	return m, nil
}

func (m model) View() tea.View {
	var lines []string
	if m.result != nil {
		// The last column would wrap on some terminals. One row is for the
		// cursor, and one lets log lines be inserted above the frame.
		lines = frame(m.result, m.width-1, m.height-2)
	}
	view := tea.NewView(strings.Join(append(lines, " "), "\n"))
	view.DisableBracketedPasteMode = true
	view.Cursor = &tea.Cursor{Position: tea.Position{Y: len(lines)}, Shape: ownCursor}
	return view
}
