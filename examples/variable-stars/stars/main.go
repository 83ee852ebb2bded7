// Command stars searches a simulated sky survey for periodic variable stars.
package main

import "github.com/spillway/spillway/examples/variable-stars/search"

func main() { search.Main() }
