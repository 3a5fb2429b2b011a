// Package lists has the functions on slices that the standard library lacks.
package lists

import (
	"fmt"
	"slices"
	"strings"
)

// Map converts every item. The result is never nil, so an empty one is [] in JSON.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// TryMap is Map for a conversion that can fail. It stops at the first error.
func TryMap[From, To any](items []From, convert func(From) (To, error)) (converted []To, err error) {
	converted = make([]To, len(items))
	for i, item := range items {
		converted[i], err = convert(item)
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// Filter returns a copy of the list with only the items that pass the test.
func Filter[Item any](items []Item, test func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !test(item) })
}

// All reports whether every item passes the test.
func All[Item any](items []Item, test func(Item) bool) bool {
	return !slices.ContainsFunc(items, func(item Item) bool { return !test(item) })
}

// AppendNew appends those of the items that the list does not have yet.
func AppendNew[Item comparable](list []Item, items ...Item) []Item {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// JoinSome joins as many items with commas as fit in room bytes, and counts the rest.
func JoinSome(items []string, room int) string {
	for i, item := range items {
		if len(item) > room {
			return fmt.Sprintf("%s and %d more", strings.Join(items[:i], ", "), len(items)-i)
		}
		room -= len(item) + len(", ")
	}
	return strings.Join(items, ", ")
}
