package pgjson

import (
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"
)

// statisticName is the row type that pg_statistic_ext_data holds in an array.
const statisticName = "pg_statistic"

// newStatistic makes the one exception to reading floats only in binary. This
// row type mixes them with anyarray, so it would be refused, and SELECT * on
// that catalog with it. Its floats are estimates, which lose little if
// extra_float_digits rounds them.
func newStatistic(d description, parts []*Codec) *Codec {
	float4 := newScalar("float4", appendFloat4, appendFloat4Text)
	for i, oid := range d.Parts {
		switch oid {
		case pgtype.Float4OID:
			parts[i] = float4
		case pgtype.Float4ArrayOID:
			parts[i] = newArray(pgtype.Float4OID, float4)
		}
	}
	return newComposite(d, parts)
}

func appendFloat4Text(dst, src []byte, _ int) ([]byte, error) {
	f, err := strconv.ParseFloat(string(src), 32)
	if err != nil {
		return nil, errMalformed
	}
	return appendJSONFloat(dst, f, 32), nil
}
