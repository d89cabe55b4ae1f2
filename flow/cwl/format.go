package cwl

import (
	"fmt"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// checkFormat returns an error unless a File has one of the formats that the input p accepts.
func (s *scope) checkFormat(p *document.Parameter, file value.Object) error {
	accepted, err := s.evalStrings(p.Formats, nil)
	if len(accepted) == 0 {
		return err
	}
	name, format := value.String(file, "basename"), value.String(file, "format")
	if format == "" {
		return fmt.Errorf("%s has no format, and must have %s", name, strings.Join(accepted, " or "))
	}
	var unreadable error
	for _, wanted := range accepted {
		ok, err := s.ontology.Accepts(s.ctx, s.job.doc.ExpandPrefix(wanted), format)
		if ok {
			return nil
		} else if err != nil {
			unreadable = err
		}
	}
	// Most workflows name an ontology on the web, and must still run on a machine that cannot reach it.
	if unreadable != nil {
		s.warnf("%v", p.At.Errorf("the format %s is accepted unchecked: %w", format, unreadable))
		return nil
	}
	return fmt.Errorf("%s has the format %s, and must have %s", name, format, strings.Join(accepted, " or "))
}

// assignFormat gives a File the format of the output p, if that states one.
func (s *scope) assignFormat(p *document.Parameter, file value.Object) error {
	if value.IsDirectory(file) {
		return nil
	}
	formats, err := s.evalStrings(p.Formats, file)
	if len(formats) > 0 {
		file["format"] = s.job.doc.ExpandPrefix(formats[0])
	}
	return err
}

// withDefaultFormat returns the value of the output p, with p's format on the files that have none.
func (s *scope) withDefaultFormat(p *document.Parameter, v any) (any, error) {
	return mapTyped(p, p.Type, v, func(field *document.Parameter, file value.Object) (value.Object, error) {
		if file["format"] != nil {
			return file, nil
		}
		return file, s.assignFormat(field, file)
	})
}
