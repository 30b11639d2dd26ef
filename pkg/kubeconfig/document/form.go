package document

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// form is how a file's text is stored, so that an edit can store it the same way.
type form struct {
	mark     string
	encoding encoding.Encoding
}

var (
	plain   = form{"", encoding.Nop}
	utf8BOM = form{"\xef\xbb\xbf", encoding.Nop}
	utf16LE = form{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	utf16BE = form{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
)

func formOf(data []byte) (found form, unmarked bool) {
	for _, marked := range []form{utf8BOM, utf16LE, utf16BE} {
		if bytes.HasPrefix(data, []byte(marked.mark)) {
			return marked, false
		}
	}
	switch {
	case len(data) < 2 || (data[0] == 0) == (data[1] == 0):
		return plain, false
	case data[0] == 0:
		return utf16BE, true
	default:
		return utf16LE, true
	}
}

func decode(data []byte) (text string, stored form, damage []Damage, err error) {
	stored, unmarked := formOf(data)
	if unmarked {
		damage = []Damage{{"utf16-without-bom", 1, "it is UTF-16 without a byte order mark, which kubectl cannot read", "add the byte order mark"}}
	}
	body := bytes.TrimPrefix(data, []byte(stored.mark))
	if stored.encoding == encoding.Nop {
		return string(body), stored, nil, checkUTF8(body)
	}
	text, err = stored.encoding.NewDecoder().String(string(body))
	if err != nil || !bytes.Equal(stored.encode(text)[len(stored.mark):], body) {
		return "", stored, nil, &SyntaxError{1, "it begins as UTF-16 but does not go on so; text in another encoding may have been appended"}
	}
	return text, stored, damage, nil
}

func checkUTF8(data []byte) error {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			return &SyntaxError{number, "it is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return nil
}

func (f form) encode(text string) []byte {
	if f.encoding != encoding.Nop {
		// Every valid text has an encoding in each form.
		text, _ = f.encoding.NewEncoder().String(text)
	}
	return append([]byte(f.mark), text...)
}

func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
