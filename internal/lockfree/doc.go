// Package lockfree has two lock-free collections: an unordered [Set], and a sorted [List] whose entries can be
// claimed. Neither reuses its entries, so the garbage collector rules out the ABA problem.
//
// Both are built on package atom, so the explorer can run them in every order. Those tests are in package core.
package lockfree
