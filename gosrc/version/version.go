// Package version is the one place for the product's version. The Makefile reads it from here.
package version

// Number is the version of the library, the program and the extension's SQL.
const Number = "0.3.0"
