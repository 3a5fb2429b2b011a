package parquet

import (
	"cmp"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// leaf is a position in one stored column. It holds a page and the chunk's dictionary.
type leaf struct {
	source *pageSource
	field  *field
	kind   format.Type
	// width is the size of a value, or 0 where that varies.
	width int

	codec  format.CompressionCodec
	offset int64
	// unread counts the chunk's entries beyond this page. An entry is a value or a placeholder for none.
	unread                   int64
	dictionary               values
	dictionarySize, pageSize int64

	definitions, repetitions []byte
	values                   values
	entries, entry, value    int
}

func newLeaf(source *pageSource, element *format.SchemaElement, owner *field) *leaf {
	widths := map[format.Type]int{
		format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8,
		format.FixedLenByteArray: int(element.TypeLength.V),
	}
	return &leaf{source: source, field: owner, kind: element.Type.V, width: widths[element.Type.V]}
}

func (l *leaf) startChunk(chunk *chunkPages) {
	l.source.release(&l.dictionarySize)
	l.source.release(&l.pageSize)
	*l = leaf{source: l.source, field: l.field, kind: l.kind, width: l.width, codec: chunk.Codec, offset: chunk.DataPageOffset, unread: chunk.NumValues}
	if start := chunk.DictionaryPageOffset; start > 0 && start < l.offset {
		l.offset = start
	}
}

// more reports whether the chunk has another entry, and makes it the current one.
func (l *leaf) more() (bool, error) {
	for l.entry == l.entries {
		if l.unread <= 0 {
			return false, nil
		}
		if err := l.readPage(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (l *leaf) require() error {
	if more, err := l.more(); !more {
		return cmp.Or(err, damaged("a column has too few values"))
	}
	return nil
}

func (l *leaf) definition() byte {
	if l.field.definition == 0 {
		return 0
	}
	return l.definitions[l.entry]
}

func (l *leaf) repetition() byte { return l.repetitions[l.entry] }

// take moves past the current entry and returns its value in the plain encoding, if it has one.
func (l *leaf) take() (value []byte) {
	if l.definition() == l.field.definition {
		value = l.values.at(l.value)
		l.value++
	}
	l.entry++
	return value
}

func (l *leaf) readPage() error {
	l.source.release(&l.pageSize)
	l.definitions, l.repetitions, l.values = nil, nil, values{}
	header, stored, err := l.source.read(&l.offset, &l.pageSize)
	switch {
	case err != nil:
		return err
	case header.Type == format.DictionaryPage:
		return l.readDictionary(header, stored)
	case header.Type == format.DataPage:
		return l.readFirstVersion(header, stored)
	case header.Type == format.DataPageV2:
		return l.readSecondVersion(header, stored)
	}
	return nil
}

func (l *leaf) readDictionary(header *format.PageHeader, stored []byte) error {
	data, err := l.source.unpack(l.codec, stored, header.UncompressedPageSize)
	if err == nil {
		l.dictionary, err = l.decode(format.Plain, data, int(header.DictionaryPageHeader.V.NumValues))
	}
	l.source.release(&l.dictionarySize)
	l.dictionarySize, l.pageSize = l.pageSize, 0
	return err
}

// readFirstVersion reads a page whose levels are compressed along with its values, each after its length.
func (l *leaf) readFirstVersion(header *format.PageHeader, stored []byte) error {
	page := &header.DataPageHeader.V
	if l.field.repetition > 0 && page.RepetitionLevelEncoding != format.RLE || l.field.definition > 0 && page.DefinitionLevelEncoding != format.RLE {
		return unsupported("BIT_PACKED levels")
	}
	data, err := l.source.unpack(l.codec, stored, header.UncompressedPageSize)
	if err != nil {
		return err
	}
	var repetitions, definitions []byte
	if l.field.repetition > 0 {
		repetitions, data = cutSized(data)
	}
	if l.field.definition > 0 {
		definitions, data = cutSized(data)
	}
	return l.decodePage(int(page.NumValues), repetitions, definitions, page.Encoding, data)
}

func cutSized(data []byte) (part, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

// readSecondVersion reads a page whose levels come first and are not compressed.
func (l *leaf) readSecondVersion(header *format.PageHeader, stored []byte) (err error) {
	page := &header.DataPageHeaderV2.V
	middle, end := page.RepetitionLevelsByteLength, page.RepetitionLevelsByteLength+page.DefinitionLevelsByteLength
	data := stored[end:]
	if page.IsCompressed.V || !page.IsCompressed.Valid {
		if data, err = l.source.unpack(l.codec, data, header.UncompressedPageSize-end); err != nil {
			return err
		}
	}
	return l.decodePage(int(page.NumValues), stored[:middle], stored[middle:end], page.Encoding, data)
}
