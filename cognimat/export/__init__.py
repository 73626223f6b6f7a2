"""A cog as files for another project: Verilog, a C header, a testbench and a data sheet."""
