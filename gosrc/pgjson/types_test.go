package pgjson

import (
	"math"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBuiltInTypesCostNothing(t *testing.T) {
	var types Types
	oids := []uint32{pgtype.Int4OID, pgtype.TextArrayOID, pgtype.TstzrangeOID, pgtype.JSONBOID}
	assert.Nil(t, types.Unknown(oids))
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		types.Unknown(oids)
		_, _ = types.Codec(pgtype.TextArrayOID)
	}))
}

func TestUnknownListsEachTypeOnceUntilAdded(t *testing.T) {
	var types Types
	oids := []uint32{moodOID, recordOID, itemOID, moodOID}
	assert.Equal(t, []uint32{moodOID, itemOID}, types.Unknown(oids))
	require.NoError(t, types.Add([]byte(userTypes)))
	assert.Nil(t, types.Unknown(oids))
}

func TestNamesAndFormats(t *testing.T) {
	for oid, want := range map[uint32]Codec{
		pgtype.TimestamptzOID:  {Name: "timestamptz", Format: binaryFormat},
		pgtype.TextArrayOID:    {Name: "text[]", Format: binaryFormat},
		pgtype.ACLItemArrayOID: {Name: "aclitem[]", Format: textFormat},
		itemArrayOID:           {Name: "shop.item[]", Format: binaryFormat},
		labelArrayOID:          {Name: "shop.label[]", Format: textFormat},
	} {
		got := codecFor(t, oid)
		assert.Equal(t, want, Codec{Name: got.Name, Format: got.Format})
	}
}

func TestRecordSucceedsOnceItsFieldTypeIsAdded(t *testing.T) {
	var types Types
	codec, err := types.Codec(recordOID)
	require.NoError(t, err)
	value := wire(2, 23, sized(1), moodOID, sized("ok"))

	dst, err := codec.Append([]byte("x"), value, math.MaxInt)
	var unknown *UnknownTypeError
	require.ErrorAs(t, err, &unknown)
	assert.EqualValues(t, moodOID, unknown.OID)

	require.NoError(t, types.Add([]byte(userTypes)))
	dst, err = codec.Append(dst, value, math.MaxInt)
	require.NoError(t, err)
	assert.Equal(t, `x{"f1":1,"f2":"ok"}`, string(dst))
}

func TestUnusableDescriptionsAreErrors(t *testing.T) {
	for described, want := range map[string]string{
		`[{"oid": 1, "kind": "dropped"}]`:                             "no longer exists",
		`[{"oid": 1, "name": "a", "kind": "array", "parts": [1]}]`:    "contains itself",
		`[{"oid": 1, "name": "a", "kind": "domain"}]`:                 "malformed",
		`[{"oid": 1, "name": "a", "kind": "range", "parts": [790]}]`:  "type a is not supported, because it holds money",
		`[{"oid": 1, "name": "a", "kind": "range", "parts": [1182]}]`: "the text of date depends on settings",
	} {
		var types Types
		require.NoError(t, types.Add([]byte(described)))
		_, err := types.Codec(1)
		assert.ErrorContains(t, err, want)
	}
}
