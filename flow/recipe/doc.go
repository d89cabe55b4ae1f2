// Package recipe runs recipes: JSON files of shell commands, in the format of precipes. It is the library behind
// "tarai run".
//
// A recipe is a set of stages. A stage is a command that waits for its input tokens, and gives its output tokens
// if it succeeds. [Recipe.Run] runs all the stages once for each of a list of names, with the name substituted for
// "{}" in each command. One stage may be a splitjoin, which splits a name's work into chunks, runs some stages for
// each chunk, and joins the results.
//
// A journal on disk records each stage that ends. A later run resumes from there, and repeats the stages whose
// commands, variables or input files have changed. docs/recipes.md describes the format and those rules.
package recipe
