tilescope_test(ir_test tilescope_ir)
