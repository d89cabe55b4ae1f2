// Package pagestyle gives the HTML pages that Tarai writes a common look.
package pagestyle

import (
	_ "embed" // for Base
	"html/template"
)

// Base defines the colours, for light and dark screens, and the style of text, figures and tables.
//
//go:embed base.css
var Base template.CSS
