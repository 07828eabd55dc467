package store_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/pgstore"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// sqliteOnly are the files and the statements that no engine is given. The tests of transfers cover transfer.go.
var sqliteOnly = regexp.MustCompile(`^(upgrade|migrate|transfer|checkpoint)\.go|_test\.go|PRAGMA|sqlite_dbpage`)

// runners are the methods of a connection that take a statement first.
var runners = []string{"Exec", "Changed", "Changing", "Insert", "Rows", "Row", "Number"}

func TestEveryStatementPreparesOnPostgres(t *testing.T) {
	url := pgtest.URL(t)
	schema := pgtest.Schema(t, url)
	start(t, inShard(shardAt(t, url, schema)))
	db := pgtest.Connect(t, url)
	got(db.Exec(ctx, `SET search_path = `+schema))

	statements := slices.Concat(statementsInSource(t), store.WaitingInserts())
	if len(statements) < 400 {
		t.Fatalf("only %d statements were found", len(statements))
	}
	for _, statement := range statements {
		described, err := db.PgConn().Prepare(ctx, "", pgstore.Translate(statement), nil)
		if err != nil {
			t.Errorf("%v in\n%s", err, statement)
		} else if slices.Contains(described.ParamOIDs, pgtype.Int4OID) && !regexp.MustCompile(`substr\(text, |zeroblob`).MatchString(statement) {
			t.Errorf("a parameter has only 32 bits in\n%s", statement)
		}
	}
}

// A source works out which strings an expression of the package can be.
type source struct {
	t      *testing.T
	info   *types.Info
	values map[types.Object][]ast.Expr // that a variable, a parameter or a field is given anywhere
	bodies map[types.Object]*ast.FuncDecl
}

type bound map[types.Object][]string

func statementsInSource(t *testing.T) (statements []string) {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range got(filepath.Glob("*.go")) {
		if !strings.HasSuffix(name, "_test.go") {
			files = append(files, got(parser.ParseFile(positions, name, nil, 0)))
		}
	}
	s := source{t: t, values: map[types.Object][]ast.Expr{}, bodies: map[types.Object]*ast.FuncDecl{}, info: &types.Info{
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{},
	}}
	_, _ = (&types.Config{Error: func(error) {}}).Check("store", positions, files, s.info) // without its imports, which hold no SQL
	var queries []ast.Expr
	for _, file := range files {
		for _, decl := range file.Decls {
			f, isFunc := decl.(*ast.FuncDecl)
			if sqliteOnly.MatchString(positions.File(file.Pos()).Name()) || isFunc && ofUpgrade(f) {
				continue
			} else if isFunc {
				s.bodies[s.info.Defs[f.Name]] = f
			}
			for node := range ast.Preorder(decl) {
				queries = append(queries, s.learn(node)...)
			}
		}
	}
	for _, query := range queries {
		texts := s.eval(query, nil)
		if len(texts) == 0 {
			t.Errorf("%s: this statement cannot be worked out", positions.Position(query.Pos()))
		}
		statements = append(statements, slices.DeleteFunc(texts, sqliteOnly.MatchString)...)
	}
	slices.Sort(statements)
	return slices.Compact(statements)
}

func ofUpgrade(f *ast.FuncDecl) bool {
	return f.Recv != nil && types.ExprString(f.Recv.List[0].Type) == "*upgrade"
}

func (s *source) object(e ast.Expr) types.Object {
	switch e := e.(type) {
	case *ast.Ident:
		return s.info.ObjectOf(e)
	case *ast.SelectorExpr:
		return s.info.ObjectOf(e.Sel)
	case *ast.IndexExpr:
		return s.object(e.X)
	}
	return nil
}

// learn notes what a node assigns, and returns the query that it runs, if it does.
func (s *source) learn(node ast.Node) (queries []ast.Expr) {
	give := func(to types.Object, values ...ast.Expr) { s.values[to] = append(s.values[to], values...) }
	switch n := node.(type) {
	case *ast.ValueSpec:
		for i, value := range n.Values {
			give(s.object(n.Names[i]), value)
		}
	case *ast.AssignStmt:
		for i, value := range n.Rhs {
			give(s.object(n.Lhs[i]), value)
		}
	case *ast.RangeStmt:
		if list, ok := n.X.(*ast.CompositeLit); ok {
			give(s.object(n.Value), list.Elts...)
		}
	case *ast.CompositeLit:
		if named, ok := s.info.TypeOf(n).(*types.Named); ok && named.Obj().Name() == "sweep" {
			give(named.Underlying().(*types.Struct).Field(0), n.Elts[0])
		}
	case *ast.CallExpr:
		if method, ok := n.Fun.(*ast.SelectorExpr); ok && types.ExprString(method.X) != "slices" && len(n.Args) > 0 &&
			slices.Contains(runners, method.Sel.Name) {
			return n.Args[:1]
		}
		f, ok := s.object(n.Fun).(*types.Func)
		for i := 0; ok && i < min(f.Signature().Params().Len(), len(n.Args)); i++ {
			give(f.Signature().Params().At(i), n.Args[i])
		}
	}
	return queries
}

func (s *source) eval(e ast.Expr, params bound) (texts []string) {
	switch e := e.(type) {
	case *ast.BasicLit:
		return []string{got(strconv.Unquote(e.Value))}
	case *ast.BinaryExpr:
		for _, left := range s.eval(e.X, params) {
			for _, right := range s.eval(e.Y, params) {
				texts = append(texts, left+right)
			}
		}
	case *ast.CallExpr:
		return s.evalCall(e, params)
	default:
		object := s.object(e)
		if object == nil { // a constant of another package
			return []string{"1"}
		} else if params[object] != nil {
			return params[object]
		}
		for _, value := range s.values[object] {
			texts = append(texts, s.eval(value, params)...)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (s *source) evalCall(call *ast.CallExpr, params bound) (texts []string) {
	switch name := types.ExprString(call); {
	case strings.HasPrefix(name, "strconv.Itoa("):
		return []string{"1"}
	case strings.HasPrefix(name, "string("):
		return s.eval(call.Args[0], params)
	case strings.HasPrefix(name, "fmt.Sprintf("):
		texts = s.eval(call.Args[0], params)
		for _, arg := range call.Args[1:] {
			at := regexp.MustCompile(`%[sd]`).FindStringIndex(texts[0])
			texts[0] = texts[0][:at[0]] + s.eval(arg, params)[0] + texts[0][at[1]:]
		}
		return texts
	}
	f := s.bodies[s.object(call.Fun)]
	if f == nil {
		s.t.Fatalf("a statement is made with %s, which this test cannot follow", types.ExprString(call))
	}
	inner := bound{}
	for i, arg := range call.Args {
		inner[s.object(call.Fun).(*types.Func).Signature().Params().At(i)] = s.eval(arg, params)
	}
	return s.eval(f.Body.List[len(f.Body.List)-1].(*ast.ReturnStmt).Results[0], inner)
}
