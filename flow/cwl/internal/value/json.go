package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// ParseJSON returns the value that data holds. Whole numbers keep all their digits.
func ParseJSON(data []byte) (v any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		return nil, err
	} else if _, err := decoder.Token(); err != io.EOF {
		return nil, errors.New("there is more after the first value")
	}
	return withNumbers(v)
}

// withNumbers replaces each json.Number in v.
func withNumbers(v any) (_ any, err error) {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n, nil
		}
		return v.Float64()
	case []any:
		for i := range v {
			if v[i], err = withNumbers(v[i]); err != nil {
				return nil, err
			}
		}
	case Object:
		for field := range v {
			if v[field], err = withNumbers(v[field]); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}
