package submit

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"strconv"
	"strings"
)

const (
	maxExpression = 1000    // bytes
	maxNumber     = 1 << 53 // beyond it a float64 is not exact
)

// evaluate works out a number, or ClassAd arithmetic on numbers, which is spelled as Go's is.
func evaluate(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		if text == "" || len(text) > maxExpression {
			return 0, false
		}
		expr, err := parser.ParseExpr(text)
		if err != nil {
			return 0, false
		}
		n, _ = compute(expr)
	}
	if !(math.Abs(n) <= maxNumber) {
		return 0, false
	}
	return n, true
}

// compute returns NaN for what is not arithmetic. Whole numbers divide without a remainder.
func compute(expr ast.Expr) (n float64, whole bool) {
	switch e := expr.(type) {
	case *ast.BasicLit:
		if n, err := strconv.ParseFloat(e.Value, 64); err == nil {
			return n, e.Kind == token.INT
		}
	case *ast.ParenExpr:
		return compute(e.X)
	case *ast.UnaryExpr:
		if n, whole := compute(e.X); e.Op == token.SUB {
			return -n, whole
		}
	case *ast.BinaryExpr:
		x, wholeX := compute(e.X)
		y, wholeY := compute(e.Y)
		if n = apply(e.Op, x, y); wholeX && wholeY {
			return math.Trunc(n), true
		}
		return n, false
	}
	return math.NaN(), false
}

func apply(op token.Token, x, y float64) float64 {
	switch op {
	case token.ADD:
		return x + y
	case token.SUB:
		return x - y
	case token.MUL:
		return x * y
	case token.QUO:
		return x / y
	case token.REM:
		return math.Mod(x, y)
	}
	return math.NaN()
}

// parseMemory reads request_memory, in which every unit is a power of 1024 and the default is MiB.
func parseMemory(text string) (bytes int64, ok bool) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "b"), "i")
	unit := float64(1 << 20)
	if i := strings.IndexAny(number, "kmgt"); i >= 0 && i == len(number)-1 {
		unit = math.Pow(1024, float64(1+strings.IndexByte("kmgt", number[i])))
		number = number[:i]
	} else if len(number) < len(text) {
		unit = 1
	}
	n, ok := evaluate(strings.TrimSpace(number))
	if !ok || n < 0 || n*unit > maxNumber {
		return 0, false
	}
	return int64(math.Ceil(n*unit/(1<<20))) << 20, true
}

// ParseBool reads a truth value in any of HTCondor's spellings.
func ParseBool(text string) (truth, ok bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes":
		return true, true
	case "false", "f", "no", "":
		return false, text != ""
	}
	n, err := strconv.Atoi(text)
	return n != 0, err == nil
}
