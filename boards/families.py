"""What differs between the FPGA families: their blocks, and how the tools are run for them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    #: Yosys commands. ``{synth}`` stands for the family's synthesis command with its options.
    script: tuple[str, ...]
    nextpnr: str
    routing: tuple[str, ...]  #: Arguments of nextpnr, beyond those of the board's platform.
    packer: str
    suffix: str  #: Of a bitstream.
    cells: dict[str, str]  #: What nextpnr calls each resource.
    #: The rows and bits that a block RAM can have, and how many of the bits share a write enable.
    ram_shapes: tuple[tuple[int, int, int], ...]
    lut_ram: bool  #: Whether logic cells can be a small RAM.
    small_memory_bits: int  #: Up to this size, logic cells are cheaper than a block.
    dsp_bits: int  #: Of each operand.
    dsp_least_product: int  #: A narrower product is made of logic.
    multipliers_timed: bool
    #: What the paths allow that nextpnr does not time, where that is known.
    ceiling_mhz: float = math.inf


_18_KBIT = ((512, 36, 9), (1024, 18, 9), (2048, 9, 9), (4096, 4, 4), (8192, 2, 2), (16384, 1, 1))

# Yosys 0.71 has two faults on iCE40 that give a wrong netlist and no error.
#: It can fold an adder into an SB_MAC16 wrongly, so multipliers stay apart until they are mapped.
MULTIPLIERS_APART = "setattr -mod -set keep_hierarchy 1 *.mul*"
_TOGETHER = "setattr -mod -unset keep_hierarchy; flatten"
#: It permutes a ROM's bits with XORs, so the undefined ones of a narrow word erase the others.
_DEFINED_ROMS = "memory_libmap -lib +/ice40/brams.txt; setundef -zero -params t:$__ICE40_RAM4K_"

# Left to itself, Yosys mixes three sizes of Gowin multiplier, which compete for the same blocks.
# The first opt_clean joins a register's aliases, or `opt` finds their initial values in conflict.
_ONE_SIZE_OF_MULTIPLIER = (
    "proc; flatten; opt_clean; opt -nodffe -nosdff; wreduce; opt_clean; "
    "techmap -map +/mul2dsp.v -map +/gowin/dsp_map.v -D DSP_NAME=$__MUL18X18"
    " -D DSP_A_MAXWIDTH=18 -D DSP_B_MAXWIDTH=18 -D DSP_A_MINWIDTH=2 -D DSP_B_MINWIDTH=2; "
    "chtype -set $mul t:$__soft_mul"
)

FAMILIES = {
    "ice40": Family(
        script=(
            MULTIPLIERS_APART,
            "{synth} -run :map_ram",
            _DEFINED_ROMS,
            "{synth} -run map_ram:",
            _TOGETHER,
        ),
        nextpnr="nextpnr-ice40",
        routing=(),
        packer="icepack",
        suffix=".bin",
        cells={"logic": "ICESTORM_LC", "ram": "ICESTORM_RAM", "dsp": "ICESTORM_DSP"},
        ram_shapes=((256, 16, 1), (512, 8, 8), (1024, 4, 4), (2048, 2, 2)),
        lut_ram=False,
        small_memory_bits=1024,
        dsp_bits=16,
        dsp_least_product=11,
        multipliers_timed=False,
    ),
    "ecp5": Family(
        # Apart, a multiplier's registers take on no reset or enable from the logic before them.
        script=(MULTIPLIERS_APART, "{synth} -run :map_luts", _TOGETHER, "{synth} -run map_luts:"),
        nextpnr="nextpnr-ecp5",
        # Against the default placer and router2, these give a clock that is half as fast again.
        routing=("--placer", "static", "--router", "router1"),
        packer="ecppack",
        suffix=".bit",
        cells={
            "logic": "TRELLIS_COMB",
            "flip_flops": "TRELLIS_FF",
            "ram": "DP16KD",
            "dsp": "MULT18X18D",
        },
        ram_shapes=_18_KBIT,
        lut_ram=True,
        small_memory_bits=1536,
        dsp_bits=18,
        dsp_least_product=0,
        multipliers_timed=True,
        ceiling_mhz=170,  # 5.8 ns from a block RAM's array to its own output register
    ),
    "gowin": Family(
        script=(
            "{synth} -run :coarse",
            _ONE_SIZE_OF_MULTIPLIER,
            # nextpnr 0.11 can pack a carry chain wrongly (its issue 1799), so adders are in LUTs.
            "{synth} -nodsp -noalu -noiopads -nowidelut -run coarse:",
        ),
        nextpnr="nextpnr-himbaechel-gowin",
        routing=(),
        packer="gowin_pack",
        suffix=".fs",
        cells={"logic": "LUT4", "flip_flops": "DFF", "ram": "BSRAM", "dsp": "MULT18X18"},
        ram_shapes=_18_KBIT,
        lut_ram=True,
        small_memory_bits=1536,
        dsp_bits=18,
        dsp_least_product=0,
        multipliers_timed=False,
    ),
}
