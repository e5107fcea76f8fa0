; IR that mixes the syntax of several LLVM versions, with words that no LLVM has yet.
source_filename = "sample.c"
target triple = "x86_64-pc-linux-gnu"

module asm ".weak __kcfi_typeid_ext"

%struct.ops = type { i32, ptr }
%"class.ns::T<a, b>" = type <{ i8, [2 x %struct.ops], <2 x ptr> }>

$f = comdat nodeduplicate

@text = private constant [4 x i8] c"a@\22\00", align 1
@table = internal constant [2 x %struct.ops] [%struct.ops { i32 1, ptr @ext }, %struct.ops zeroinitializer]
@_ZTV1A = constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr @text, ptr @f] }
@hook = global void (i32)* bitcast (i32 (ptr)* @ext to void (i32)*)
@__sancov_gen_ = private global [3 x i32] zeroinitializer, section "__sancov_guards", comdat($f)
@llvm.used = appending global [2 x ptr] [ptr @__sancov_gen_, ptr @table], section "llvm.metadata"
@"other name" = alias i32 (ptr, i8), ptr @f

define futurecc range(i32 0, 9) i32 @f(ptr future(1, (2)) %p, i8 %c) unnamed_addr #0 comdat personality ptr @ext !dbg !1 !kcfi_type !7 {
entry:
  %slot = alloca ptr, align 8
  call void @__sanitizer_cov_trace_pc_guard(ptr @__sancov_gen_), !dbg !3
    #dbg_value(ptr %p, !1, !DIExpression(), !3)
  %new = futureop exact i8 %c, { "x" }
  %wide = zext nneg i8 %c to i32
  store <2 x ptr> <ptr @ext, ptr null>, ptr %p
  %at = getelementptr inbounds nuw %struct.ops, ptr @table, i32 %wide, i32 1
  %fn = load ptr, ptr %at, !tbaa !4
  store ptr %fn, ptr %slot
  switch i32 %wide, label %"odd label" [
    i32 1, label %done
  ], !dbg !3

"odd label":                                      ; preds = %entry
  call void @__sanitizer_cov_trace_pc_guard(ptr getelementptr inbounds inrange(0, 8) (i8, ptr @__sancov_gen_, i64 4))
  %same = tail call i32 @strcmp(ptr %p, ptr @text)
  %is = icmp samesign ult i32 %wide, 7
  %pick = select i1 %is, ptr %fn, ptr @f
  %r = invoke i32 %pick(ptr "key"="value" %p) #0 [ "deopt"(), "kcfi"(i32 -5) ]
          to label %done unwind label %pad, !dbg !3

pad:
  %e = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %e

done:
  %v = phi i32 [ %r, %"odd label" ], [ 0, %entry ]
  call void @__sanitizer_cov_trace_pc_guard(ptr inttoptr (i64 add (i64 ptrtoint (ptr @__sancov_gen_ to i64), i64 8) to ptr))
  ret i32 %v
}

declare !kcfi_type !7 i32 @ext(ptr)
declare i32 @strcmp(ptr, ptr)
declare void @__sanitizer_cov_trace_pc_guard(ptr)

define internal void @sancov.module_ctor_trace_pc_guard() {
  ret void
}

attributes #0 = { nounwind future(a: b) "noreturn"="no" }

!llvm.module.flags = !{!8}
!1 = distinct !DISubprogram(name: "f, line: 9", file: !2, line: 3)
!2 = !DIFile(filename: "../src/a\22b.c", directory: "/build/dir")
!3 = !DILocation(line: 4, column: 2, scope: !1, future: 1)
!4 = !{!5, !6, i64 8}
!5 = !{!"_ZTS3ops", !6, i64 0, !6, i64 8}
!6 = !{!"any pointer"}
!7 = !{i32 -5}
!8 = !{i32 4, !"kcfi", i32 1}
