package parquet

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxPagesSize bounds the pages that all the columns of a file hold at one time.
const maxPagesSize = 128 << 20

// ErrPagesTooLarge says that the columns which are being read do not fit in memory side by side.
var ErrPagesTooLarge = fmt.Errorf("the Parquet file's pages need more than the limit of %d MiB at once; write it with smaller pages or row groups",
	maxPagesSize>>20)

// pageSource reads and unpacks pages within the limits. The library's own page reader
// allocates whatever a file asks for, and running out of memory is not a panic that can be caught.
type pageSource struct {
	data   io.ReaderAt
	onPage func(size int64) error
	held   int64
	zstd   *zstd.Decoder
}

// hold accounts for memory before it is allocated, and adds it to the holder's share.
func (s *pageSource) hold(share *int64, size int64) error {
	if size < 0 {
		return damaged("a size is negative")
	}
	if *share, s.held = *share+size, s.held+size; s.held > maxPagesSize {
		return ErrPagesTooLarge
	}
	return nil
}

func (s *pageSource) release(share *int64) { s.held, *share = s.held-*share, 0 }

// read returns the page at the offset, as it is stored, and moves the offset past it.
func (s *pageSource) read(offset, share *int64) (*format.PageHeader, []byte, error) {
	header, headerSize, err := readPageHeader(s.data, *offset)
	if err != nil {
		return nil, nil, err
	}
	size := int64(max(header.CompressedPageSize, header.UncompressedPageSize))
	if err := s.hold(share, size); err != nil {
		return nil, nil, err
	}
	if err := s.onPage(size); err != nil {
		return nil, nil, err
	}
	stored := make([]byte, header.CompressedPageSize)
	if n, err := s.data.ReadAt(stored, *offset+int64(headerSize)); n < len(stored) {
		return nil, nil, damaged("a page cannot be read: " + err.Error())
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, nil, damaged("a page does not match its checksum")
	}
	*offset += int64(headerSize + len(stored))
	return header, stored, nil
}

// unpack decompresses into exactly the size that the header gave.
func (s *pageSource) unpack(codec format.CompressionCodec, packed []byte, size int32) (data []byte, err error) {
	if codec == format.Uncompressed || len(packed) == 0 {
		return packed, nil
	}
	data, n := make([]byte, size), 0
	switch codec {
	case format.Snappy:
		if n, err = snappy.DecodedLen(packed); err == nil && n == len(data) {
			data, err = snappy.Decode(data, packed)
		}
	case format.Gzip:
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			n, err = io.ReadFull(unzipped, data)
		}
	case format.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(packed)), data)
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(packed, data)
	case format.Zstd:
		if s.zstd == nil {
			if s.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return nil, err
			}
		}
		data, err = s.zstd.DecodeAll(packed, data[:0])
		n = len(data)
	default:
		return nil, unsupported(codec.String() + " compression")
	}
	if err != nil || n != int(size) {
		return nil, damaged("a page cannot be decompressed")
	}
	return data, nil
}
