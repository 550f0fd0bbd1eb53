// The ops of the `tf` dialect that hold regions or name functions. What they
// pass on agrees in dtype; ranks and sizes are left to lowering.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TF_Dialect : Dialect {
  let name = "tf";
  let cppNamespace = "::firn::tf";
}

class TF_Op<string mnemonic, list<Trait> traits = []>
    : Op<TF_Dialect, mnemonic, traits>;

class TF_RegionOp<string mnemonic, list<Trait> traits = []>
    : TF_Op<mnemonic, traits # [SingleBlock, RecursiveMemoryEffects]> {
  let results = (outs Variadic<AnyTensor>:$results);
  let hasRegionVerifier = 1;
}

def TF_IfOp : TF_RegionOp<"if", [NoRegionArguments]> {
  let summary = "Runs one of two regions";
  let description = [{
    A scalar predicate is true if it is not zero, and any other tensor if it
    is not empty.

    ```mlir
    %y = tf.if %p : tensor<*xi1> -> tensor<*xf32> {
      tf.yield %a : tensor<*xf32>
    } else {
      tf.yield %b : tensor<*xf32>
    }
    ```
  }];
  let arguments = (ins AnyTensor:$predicate);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $predicate attr-dict `:` type($predicate) (`->` type($results)^)?
    $thenRegion `else` $elseRegion
  }];
}

def TF_CaseOp : TF_RegionOp<"case", [NoRegionArguments]> {
  let summary = "Runs the region that an index selects";
  let description = [{
    An index that is out of range selects the last region.

    ```mlir
    %y = tf.case %i : tensor<*xi32> -> tensor<*xf32> {
      tf.yield %a : tensor<*xf32>
    }, {
      tf.yield %b : tensor<*xf32>
    }
    ```
  }];
  let arguments = (ins TensorOf<[I32]>:$index);
  let regions = (region VariadicRegion<SizedRegion<1>>:$branches);
  let assemblyFormat = [{
    $index attr-dict `:` type($index) (`->` type($results)^)? $branches
  }];
}

def TF_WhileOp : TF_RegionOp<"while", [
    RangedTypesMatchWith<"the results are the carried values", "inits",
                         "results", "::firn::tf::getUnrankedTypes($_self)">]> {
  let summary = "Runs a body for as long as a condition holds";
  let description = [{
    Both regions take the carried values. The condition yields one tensor,
    which is read like the predicate of `tf.if`, and the body yields the next
    values, whose shapes may differ. The results are the values for which the
    condition was false.

    ```mlir
    %last = tf.while %first : tensor<*xi32> {
    ^bb0(%i: tensor<*xi32>):
      %more = "tf.Less"(%i, %n) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi1>
      tf.yield %more : tensor<*xi1>
    } do {
    ^bb0(%i: tensor<*xi32>):
      %next = "tf.Add"(%i, %i) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
      tf.yield %next : tensor<*xi32>
    }
    ```
  }];
  let arguments = (ins Variadic<AnyTensor>:$inits);
  let regions = (region SizedRegion<1>:$condition, SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    ($inits^ `:` type($inits))? $condition `do` $bodyRegion attr-dict
  }];
}

def TF_CallOp : TF_Op<"call", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a function of the graph's library";
  let description = [{
    ```mlir
    %y = tf.call @f(%x) : (tensor<*xf32>) -> tensor<*xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyTensor>:$inputs);
  let results = (outs Variadic<AnyTensor>:$results);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

def TF_YieldOp : TF_Op<"yield", [Pure, ReturnLike, Terminator,
                                 ParentOneOf<["IfOp", "CaseOp", "WhileOp"]>]> {
  let summary = "Ends a region with its values";
  let arguments = (ins Variadic<AnyTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
