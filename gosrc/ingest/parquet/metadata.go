package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	maxFooterSize = 16 << 20
	// maxMetadataItems bounds the structs in a footer's lists, and maxOpenStructs the depth of the decoder's stack.
	maxMetadataItems = 300_000
	maxOpenStructs   = 50_000
)

var errMetadataTooLarge = fmt.Errorf("the Parquet file's metadata is over the limit of %d MiB or %d items; write it with larger row groups",
	maxFooterSize>>20, maxMetadataItems)

// footer is the part of a file's metadata that reading needs. The decoder skips the rest, which is most of it.
type footer struct {
	Schema     []format.SchemaElement     `thrift:"2,required"`
	RowGroups  []rowGroup                 `thrift:"4,required"`
	Encryption format.EncryptionAlgorithm `thrift:"8,optional"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath string     `thrift:"1,optional"`
	Pages    chunkPages `thrift:"3,optional"`
}

type chunkPages struct {
	Codec                format.CompressionCodec `thrift:"4,required"`
	NumValues            int64                   `thrift:"5,required"`
	DataPageOffset       int64                   `thrift:"9,required"`
	DictionaryPageOffset int64                   `thrift:"11,optional"`
}

func readFooter(file *io.SectionReader) (*footer, error) {
	var end [8]byte
	_, _ = file.ReadAt(end[:], file.Size()-8) // A failure leaves no magic number.
	size := int64(binary.LittleEndian.Uint32(end[:]))
	switch magic := string(end[4:]); {
	case magic == "PARE":
		return nil, unsupported("encryption")
	case magic != "PAR1" || size > file.Size()-8:
		return nil, errors.New("the file is not Parquet, or is cut short or compressed as a whole")
	case size > maxFooterSize:
		return nil, errMetadataTooLarge
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, file.Size()-8-size); err != nil {
		return nil, err
	}
	read := new(footer)
	if _, err := decodeThrift(data, read); err != nil {
		return nil, err
	}
	if read.Encryption.Value != nil {
		return nil, unsupported("encryption")
	}
	return read, nil
}

// readPageHeader tries longer and longer reads, since only decoding a header tells its size.
func readPageHeader(data io.ReaderAt, offset int64) (header *format.PageHeader, size int, err error) {
	for length := 256; length <= 1<<20; length *= 16 {
		start := make([]byte, length)
		n, readErr := data.ReadAt(start, offset)
		if readErr != nil && readErr != io.EOF {
			return nil, 0, readErr
		}
		header = new(format.PageHeader)
		if size, err = decodeThrift(start[:n], header); err == nil {
			break
		}
	}
	return header, size, err
}

func decodeThrift(data []byte, value any) (size int, err error) {
	reader := &boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data).(thriftReader)}
	if err := thrift.NewDecoder(reader).Decode(value); errors.Is(err, errMetadataTooLarge) {
		return 0, errMetadataTooLarge
	} else if err != nil {
		return 0, damaged(fmt.Sprintf("%.200s", err))
	}
	return reader.BytesRead(), nil
}

// thriftReader includes Discard, without which the decoder does not move past a string that it skips.
type thriftReader interface {
	thrift.Reader
	Discard(n int) (int, error)
}

// boundedThrift stops the decoder from allocating any list that is announced, and from recursing without end.
type boundedThrift struct {
	thriftReader
	// structs counts the structs that lists have announced, and open the structs that have begun and not yet ended.
	structs, open int
}

func (b *boundedThrift) ReadList() (thrift.List, error) {
	list, err := b.thriftReader.ReadList()
	switch list.Type {
	case thrift.LIST, thrift.SET, thrift.MAP:
		return list, errDamaged
	case thrift.STRUCT:
		b.structs, b.open = b.structs+int(list.Size), b.open+int(list.Size)
	}
	if list.Size < 0 || b.structs > maxMetadataItems {
		return list, errMetadataTooLarge
	}
	return list, err
}

func (b *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := b.thriftReader.ReadField()
	switch field.Type {
	case thrift.SET, thrift.MAP:
		return field, errDamaged
	case thrift.STRUCT:
		b.open++
	case thrift.STOP:
		b.open--
	}
	if b.open > maxOpenStructs {
		return field, errMetadataTooLarge
	}
	return field, err
}
