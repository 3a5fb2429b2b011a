// Package lists has the functions on slices that the standard library lacks.
package lists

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
