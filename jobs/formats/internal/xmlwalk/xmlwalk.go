// Package xmlwalk reads XML an element at a time, and knows the line of each fault.
package xmlwalk

import (
	"bytes"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// MaxDepth limits how deep elements nest. The formats need fewer than ten levels.
const MaxDepth = 100

// A Cursor walks the elements of a document. It is built on a lexer, because encoding/xml is
// several times too slow for a large workflow. After the first fault it yields nothing more.
type Cursor struct {
	file  *source.File
	input *parse.Input
	lexer *xml.Lexer
	err   error

	open       [][]byte // the names of the elements that are not yet closed
	start      int      // the offset of the last start tag
	attributes []attribute
	isVoid     bool // the last start tag closed itself
}

type attribute struct{ name, value []byte }

// New returns a cursor before the root of f, which is UTF-8.
func New(f *source.File) *Cursor {
	// The lexer overwrites line breaks inside attributes, and lines are counted on the original.
	input := parse.NewInputBytes(slices.Concat(f.Text, []byte{0})[:len(f.Text)])
	return &Cursor{file: f, input: input, lexer: xml.NewLexer(input)}
}

// InUTF8 applies the encoding that f declares. UTF-16 has been decoded by its byte-order mark.
func InUTF8(f *source.File) (*source.File, error) {
	label := "utf-8"
	d := stdxml.NewDecoder(bytes.NewReader(bytes.TrimSpace(f.Text[:min(len(f.Text), 1024)])))
	d.CharsetReader = func(declared string, r io.Reader) (io.Reader, error) {
		label = strings.ToLower(declared)
		return r, nil
	}
	_, _ = d.RawToken() // only the declaration matters here
	if strings.HasPrefix(label, "utf") {
		if !utf8.Valid(f.Text) {
			return nil, f.Errorf("the text is not UTF-8, and declares no other encoding")
		}
		return f, nil
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, f.Line(1).Errorf("unknown encoding %q", label)
	}
	text, err := encoding.NewDecoder().Bytes(f.Text)
	if err != nil {
		return nil, f.Errorf("the text is not %s: %w", label, err)
	}
	return &source.File{Path: f.Path, Text: text}, nil
}

// Root returns the name of f's root element, or "" if none is found, and whether f looks like XML.
func Root(f *source.File) (name string, isXML bool) {
	const longestProlog = 64 << 10
	head := f.Text[:min(len(f.Text), longestProlog)]
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) {
		return "", false
	}
	for root := range New(&source.File{Text: head}).Children(nil) {
		return string(root), true
	}
	return "", true
}

// Err returns the first fault.
func (c *Cursor) Err() error { return c.err }

// At returns the place of the last start tag.
func (c *Cursor) At() jobs.Position { return c.file.At(c.start) }

// Check records a fault in the last start tag, or in what it holds.
func (c *Cursor) Check(err error) {
	if err != nil && c.err == nil {
		c.err = c.At().Errorf("%w", err)
	}
}

func (c *Cursor) malformed(format string, args ...any) {
	if c.err == nil {
		c.err = c.file.At(c.input.Offset()).Errorf("not valid XML: "+format, args...)
	}
}

// Children yields the name of each child of the current element, and skips what the caller leaves
// unread of it. If text is not nil, it is given the text between them.
func (c *Cursor) Children(text func(string)) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for depth := len(c.open); c.advance(depth, text); {
			name := c.open[depth]
			if !yield(name[bytes.IndexByte(name, ':')+1:]) {
				return
			}
		}
	}
}

// advance moves to the next start tag directly inside depth elements, unless those end first.
func (c *Cursor) advance(depth int, text func(string)) bool {
	for c.err == nil {
		if c.isVoid {
			c.open, c.isVoid = c.open[:len(c.open)-1], false
		}
		if len(c.open) < depth {
			return false
		}
		switch token, raw := c.lexer.Next(); {
		case token == xml.ErrorToken:
			c.finish()
			return false
		case token == xml.StartTagToken:
			if c.readStartTag(len(raw)); len(c.open) == depth+1 {
				return c.err == nil
			}
		case token == xml.EndTagToken:
			c.readEndTag(raw)
		case text == nil || len(c.open) > depth:
		case token == xml.TextToken:
			text(c.unescape(raw))
		case token == xml.CDATAToken:
			text(string(c.lexer.Text()))
		}
	}
	return false
}

func (c *Cursor) finish() {
	if !errors.Is(c.lexer.Err(), io.EOF) {
		c.malformed("a NUL character")
	} else if len(c.open) > 0 {
		c.malformed("the file ends inside <%.40s>", c.open[len(c.open)-1])
	}
}

func (c *Cursor) readStartTag(length int) {
	c.start, c.attributes = c.input.Offset()-length, c.attributes[:0]
	if c.open = append(c.open, c.lexer.Text()); len(c.open) > MaxDepth {
		c.err = c.At().Errorf("nested deeper than the limit of %d levels", MaxDepth)
	}
	for c.err == nil {
		token, _ := c.lexer.Next()
		if token != xml.AttributeToken {
			c.isVoid = token == xml.StartTagCloseVoidToken
			return
		}
		name, value := c.lexer.Text(), c.lexer.AttrVal()
		if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
			c.attributes = append(c.attributes, attribute{name, value[1:last]})
		} else {
			c.malformed("the attribute %.40q has no value in quotes", name)
		}
	}
}

func (c *Cursor) readEndTag(raw []byte) {
	switch name, last := c.lexer.Text(), len(c.open)-1; {
	case last < 0 || raw[len(raw)-1] != '>':
		c.malformed("a stray </%.40s", name)
	case !bytes.Equal(name, c.open[last]):
		c.malformed("<%.40s> is closed by </%.40s>", c.open[last], name)
	default:
		c.open = c.open[:last]
	}
}

// Get returns the first of the named attributes that the last start tag has, or "".
func (c *Cursor) Get(names ...string) string {
	for _, name := range names {
		for _, a := range c.attributes {
			if string(a.name) == name {
				return c.unescape(a.value)
			}
		}
	}
	return ""
}

// Need is Get for an attribute that has to be there.
func (c *Cursor) Need(names ...string) string {
	value := c.Get(names...)
	if value == "" && c.err == nil {
		c.Check(fmt.Errorf("<%.40s> has no %s", c.open[len(c.open)-1], names[0]))
	}
	return value
}

// Text reads the rest of the current element, and returns its text without the space around it.
func (c *Cursor) Text() string {
	var b strings.Builder
	for range c.Children(func(s string) { b.WriteString(s) }) {
		continue
	}
	return strings.TrimSpace(b.String())
}

// unescape leaves the rare text that has entities to encoding/xml, which knows only the standard
// ones. So a DOCTYPE can neither read files nor multiply text.
func (c *Cursor) unescape(raw []byte) string {
	if bytes.IndexByte(raw, '&') < 0 {
		return strings.ReplaceAll(string(raw), "\r\n", "\n")
	}
	token, err := stdxml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(raw, []byte("<"), []byte("&lt;")))).RawToken()
	if syntax, ok := errors.AsType[*stdxml.SyntaxError](err); ok {
		c.malformed("%.80s", syntax.Msg)
	}
	text, _ := token.(stdxml.CharData)
	return string(text)
}
