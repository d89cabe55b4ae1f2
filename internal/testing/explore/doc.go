// Package explore runs concurrent code one shared-memory operation at a time, in an
// order that a test chooses: every order that can make a difference, or random ones.
//
// It is built only under the tag tarai_explore, which also makes each operation of
// package atom a yield point. Goroutines are real, and may block on real channels:
// a synctest bubble tells when they all have.
package explore
